#include "cli/commands/drain_stop.h"

#include "agent/host/placement.h"
#include "cli/common/await.h"
#include "cli/common/host.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"
#include "model/node_match.h"
#include "model/sizing.h"

static gboolean is_off(const json_t *vm)
{
    return !json_at(vm, "status.run");
}

/* The agent does not stop a guest if a file for its next start is missing. It checks only just
 * before stopping, so the wait must end on either outcome. */
static gboolean is_off_or_lost_file(const json_t *vm, gpointer lost_file,
                                    GError **error G_GNUC_UNUSED)
{
    *(char **)lost_file = g_strdup(json_text_at(vm, "status.run.lostFile"));
    return *(char **)lost_file || is_off(vm);
}

static gboolean needs_taint(const json_t *machines)
{
    size_t i;
    json_t *vm;
    json_array_foreach (machines, i, vm)
        if (!is_off(vm) && !object_is_deleting(vm))
            return TRUE;
    return FALSE;
}

static const json_t *find_class(const json_t *classes, const json_t *vm)
{
    size_t i;
    json_t *class;
    json_array_foreach (classes, i, class)
        if (g_strcmp0(object_name(class), sizing_class_name(vm)) == 0)
            return class;
    return NULL;
}

/* Returns the reason why the taint does not stop the VM immediately, or NULL. */
static char *find_stop_blocker(const json_t *host, const json_t *vm, const json_t *class)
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
    g_autoptr(json_t) machines = targets_list(client, KIND_VM, NULL, error);
    g_autoptr(json_t) classes = machines ? targets_list(client, KIND_VM_CLASS, NULL, error) : NULL;
    if (!classes)
        return -1;
    gboolean taints = stops && needs_taint(machines);
    g_autoptr(json_t) host = taints ? host_taint(client, error) : NULL;
    if (taints && !host)
        return -1;

    int running = 0;
    size_t i;
    json_t *vm;
    json_array_foreach (machines, i, vm) {
        if (is_off(vm))
            continue;
        g_autofree char *name = object_arguments(vm);
        g_autofree char *blocker = find_stop_blocker(host, vm, find_class(classes, vm));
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
