#include "agent/migration/source/dry_run.h"

#include "agent/migration/source/offer.h"
#include "model/migration_blockers.h"

typedef struct {
    Offer *offer;
    Operation *operation;
    const Peer *peer;
    char *response;
    size_t sent_bytes;
    gboolean is_abandoned;
} MigrationDryRun;

static void dry_run_clear(gpointer data)
{
    MigrationDryRun *dry_run = data;
    offer_free(dry_run->offer);
    object_unref(dry_run->operation);
    g_free(dry_run->response);
}

static void dry_run_unref(gpointer dry_run)
{
    g_rc_box_release_full(dry_run, dry_run_clear);
}

static gboolean choose_peer(gpointer data, GCancellable *cancellable, GError **error G_GNUC_UNUSED)
{
    MigrationDryRun *dry_run = data;
    dry_run->peer = offer_choose_peer(dry_run->offer, TRUE, cancellable);
    return TRUE;
}

static void on_job_finished(Job *job, gpointer data)
{
    Timer *pump = data;
    MigrationDryRun *dry_run = job->data;
    const Offer *offer = dry_run->offer;
    const char *target = object_name(dry_run->peer);
    list_foreach (blocker, &offer->blockers)
        if (!blocker->host && !blocker->transient)
            target = NULL;
    OperationMigration plan = {
        .target = target,
        .live = offer->message.live,
        .forced = offer->message.live && offer->mode == MIGRATION_MODE_FORCED,
    };
    typed_set(&dry_run->operation->status.obstacles, &offer->blockers);
    dry_run->operation->status.has_obstacles = TRUE;
    g_autoptr(json_t) response = object_to_json(dry_run->operation);
    /* As a field, the plan would be left out if the VM is off and has no target. */
    json_put(response, "status.migration", typed_to_json(&plan));
    dry_run->response = json_print(response);
    job_free(job);
    timer_set(pump, 0);
}

static gboolean is_ready(gpointer data)
{
    const MigrationDryRun *dry_run = data;
    return dry_run->response || dry_run->is_abandoned;
}

static gssize read_response(gpointer data, char *buffer, size_t size)
{
    MigrationDryRun *dry_run = data;
    if (!dry_run->response)
        return dry_run->is_abandoned ? -1 : 0;
    GString text = { dry_run->response, strlen(dry_run->response) };
    return body_stream_send(&text, &dry_run->sent_bytes, buffer, size);
}

static void abandon(gpointer dry_run)
{
    ((MigrationDryRun *)dry_run)->is_abandoned = TRUE;
}

BodyStream migration_dry_run(const Peering *peering, const Operation *operation, const Vm *vm,
                             Timer *pump)
{
    static const BodyStreamOps ops = { is_ready, read_response, abandon, dry_run_unref };
    static const JobType job = { POOL_DRY_RUN, choose_peer, dry_run_unref };
    MigrationDryRun *dry_run = g_rc_box_new0(MigrationDryRun);
    dry_run->offer = offer_new(peering, operation, vm);
    dry_run->operation = as_operation(object_copy(operation));
    workers_submit(peering->host->runtime->workers,
                   job_new(&job, g_rc_box_acquire(dry_run), on_job_finished, pump));
    return (BodyStream){ &ops, dry_run };
}
