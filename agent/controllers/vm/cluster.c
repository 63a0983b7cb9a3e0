#include "agent/controllers/vm/cluster.h"

#include "agent/host/host_state.h"
#include "agent/host/placement.h"
#include "model/cluster_metadata.h"

enum {
    /* Limited, because the cluster may need these VMs to come up, or the host may have left it. */
    MAX_WAIT_S = 60,
};

/* `checked` is the ID of the last boot in which the node controller checked, or NULL. */
static gboolean is_unchecked_since_boot(const Machine *machine, const char *checked)
{
    if (g_strcmp0(checked, machine->ctx->host->boot_id) == 0)
        return FALSE;
    return typed_is_set(&machine->status->last_stop) ? machine_last_ran_before_boot(machine)
                                                     : checked != NULL;
}

static gboolean is_from_cluster(ReconcileContext *ctx)
{
    const Object *instance = reconcile_find(ctx, KIND_INSTANCE, object_name(ctx->object));
    return instance && object_is_owned_by(ctx->object, instance) &&
           object_label_value(instance, COPY_LABEL);
}

Blocker *machine_check_cluster(const Machine *machine)
{
    ReconcileContext *ctx = machine->ctx;
    const HostState *host = ctx->host;
    if (g_get_monotonic_time() - host->started_us > MAX_WAIT_S * G_TIME_SPAN_SECOND ||
        machine_is_active(machine) || !machine_wants_on(machine) || !is_from_cluster(ctx))
        return NULL;
    const char *checked =
        object_annotation(store_host(host->runtime->store), CLUSTER_CHECKED_ANNOTATION);
    if (!is_unchecked_since_boot(machine, checked))
        return NULL;
    task_requeue_after(ctx->task, 1);
    return blocker_new(
        REASON_WAITING_FOR_CLUSTER, NULL,
        "the host has rebooted, and waits up to %d s for confirmation that the cluster "
        "has not replaced this VM",
        MAX_WAIT_S);
}
