#include "gpu/names.h"

#include <pci/pci.h>
#include <setjmp.h>

static _Thread_local jmp_buf error_jump;

/* libpci's default handler would exit the process on one malformed line in pci.ids. */
G_GNUC_NORETURN static void on_error(char *format G_GNUC_UNUSED, ...)
{
    longjmp(error_jump, 1);
}

static void ignore_message(char *format G_GNUC_UNUSED, ...)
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

/* Returns the lookup mode, which is numeric if pci.ids cannot be loaded. */
static int load_pci_ids(struct pci_access *access)
{
    if (setjmp(error_jump))
        return PCI_LOOKUP_NUMERIC;
    pci_load_name_list(access);
    return 0;
}

void pci_look_up_names(GPtrArray *functions)
{
    if (!functions->len)
        return;
    struct pci_access *access = pci_alloc();
    access->error = on_error;
    access->warning = access->debug = ignore_message;
    int mode = load_pci_ids(access);
    for (guint i = 0; i < functions->len; i++)
        set_names(functions->pdata[i], access, mode);
    pci_cleanup(access);
}
