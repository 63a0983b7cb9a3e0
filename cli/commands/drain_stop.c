#include "cli/commands/drain_stop.h"

#include "agent/host/placement.h"
#include "cli/common/await.h"
#include "cli/common/host.h"
#include "cli/output/terminal.h"
#include "model/node_match.h"
#include "model/sizing.h"

static gboolean is_off(const Vm *vm)
{
    return !typed_is_set(&vm->status.run);
}

/* The agent does not stop a guest if a file for its next start is missing. It checks only just
 * before stopping, so the wait must end on either outcome. */
static gboolean is_off_or_lost_file(const Object *object, gpointer lost_file,
                                    GError **error G_GNUC_UNUSED)
{
    const Vm *vm = OR_EMPTY(as_vm(object));
    *(char **)lost_file = g_strdup(vm->status.run.lost_file);
    return *(char **)lost_file || is_off(vm);
}

static gboolean needs_taint(const GPtrArray *machines)
{
    for (guint i = 0; i < machines->len; i++)
        if (!is_off(machines->pdata[i]) && !object_is_deleting(machines->pdata[i]))
            return TRUE;
    return FALSE;
}

/* Returns the reason why the taint does not stop the VM immediately, or NULL. */
static char *find_stop_blocker(const Host *host, const Vm *vm, const VmClass *class)
{
    if (object_is_paused(vm))
        return g_strdup("it is paused by its annotation " PAUSED_ANNOTATION);
    if (object_is_deleting(vm))
        return NULL;
    if (!class)
        return g_strdup("its VirtualMachineClass is missing, so no taint stops it");
    gint64 toleration_s = placement_toleration_s(host, vm, class);
    if (toleration_s == TOLERATED_FOREVER)
        return g_strdup("it tolerates the taint " DRAINED_TAINT);
    return toleration_s ? g_strdup_printf("it tolerates the taint " DRAINED_TAINT
                                          " for %" G_GINT64_FORMAT " s",
                                          toleration_s)
                        : NULL;
}

int drain_stop(Client *client, gboolean stops, gint64 deadline_us, GError **error)
{
    g_autoptr(GPtrArray) machines = client_list_objects(client, KIND_VM, NULL, error);
    g_autoptr(GPtrArray) classes =
        machines ? client_list_objects(client, KIND_VM_CLASS, NULL, error) : NULL;
    if (!classes)
        return -1;
    gboolean taints = stops && needs_taint(machines);
    g_autoptr(Host) host = taints ? host_taint(client, error) : NULL;
    if (taints && !host)
        return -1;

    int running = 0;
    for (guint i = 0; i < machines->len; i++) {
        const Vm *vm = machines->pdata[i];
        if (is_off(vm))
            continue;
        g_autofree char *name = object_arguments(vm);
        const VmClass *class =
            as_vm_class(object_find_in(classes, KIND_VM_CLASS, sizing_class_name(vm)));
        g_autofree char *blocker = find_stop_blocker(host, vm, class);
        g_autofree char *lost_file = NULL;
        if (!taints && !object_is_deleting(vm)) {
            running++;
        } else if (blocker) {
            print_line("%s is left running: %s", name, blocker);
            running++;
        } else if (!await_object(client, vm, is_off_or_lost_file, &lost_file, deadline_us, error)) {
            return -1;
        } else if (lost_file) {
            print_line("%s is left running: its file %s is gone", name, lost_file);
            running++;
        } else {
            print_line("%s stopped", name);
        }
    }
    return running;
}
