#include "gpu/names.h"

#include <pci/pci.h>
#include <setjmp.h>

static _Thread_local jmp_buf damaged;

/* libpci's own handler would exit the process, over one bad line of pci.ids. */
G_GNUC_NORETURN static void give_up(char *format G_GNUC_UNUSED, ...)
{
    longjmp(damaged, 1);
}

static void ignore(char *format G_GNUC_UNUSED, ...)
{
}

static void set_names(PciFunction *function, struct pci_access *access, int mode)
{
    char text[256];
    function->manufacturer = g_utf8_make_valid(
        pci_lookup_name(access, text, sizeof text, mode | PCI_LOOKUP_VENDOR, function->vendor), -1);
    function->name =
        g_utf8_make_valid(pci_lookup_name(access, text, sizeof text, mode | PCI_LOOKUP_DEVICE,
                                          function->vendor, function->device),
                          -1);
}

/* A list that cannot be read leaves numbers. */
static int load_list(struct pci_access *access)
{
    if (setjmp(damaged))
        return PCI_LOOKUP_NUMERIC;
    pci_load_name_list(access);
    return 0;
}

void names_look_up(GPtrArray *functions)
{
    if (!functions->len)
        return;
    struct pci_access *access = pci_alloc();
    access->error = give_up;
    access->warning = access->debug = ignore;
    int mode = load_list(access);
    for (guint i = 0; i < functions->len; i++)
        set_names(functions->pdata[i], access, mode);
    pci_cleanup(access);
}
