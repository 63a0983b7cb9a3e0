/* The dry run of a migration. The answer waits for the peers'. */
#include "agent/migration/source/dry_run.h"
#include "agent/migration/protocol/blockers.h"
#include "agent/migration/source/offer.h"

typedef struct {
    Offer *offer;
    json_t *operation, *peer;
    char *answer;
    size_t sent;
    gboolean is_abandoned;
} MigrationDryRun;

static void trial_clear(gpointer data)
{
    MigrationDryRun *trial = data;
    offer_free(trial->offer);
    json_decref(trial->operation);
    g_free(trial->answer);
}

static void trial_unref(gpointer trial)
{
    g_rc_box_release_full(trial, trial_clear);
}

static gboolean ask(gpointer data, GCancellable *cancellable, GError **error G_GNUC_UNUSED)
{
    MigrationDryRun *trial = data;
    trial->peer = offer_choose_peer(trial->offer, TRUE, cancellable);
    return TRUE;
}

static void end_trial(Job *job, gpointer data)
{
    Timer *pump = data;
    MigrationDryRun *trial = job->data;
    const Offer *offer = trial->offer;
    const char *target = object_name(trial->peer);
    size_t i;
    json_t *blocker;
    json_array_foreach (offer->blockers, i, blocker)
        if (!json_at(blocker, "host") && !json_at(blocker, "transient"))
            target = NULL;
    json_put(trial->operation, "status.obstacles", json_incref(offer->blockers));
    json_put(trial->operation, "status.migration",
             json_pack("{s:s*, s:b, s:b}", "target", target, "live", offer_is_live(offer), "forced",
                       offer_is_live(offer) && offer->mode == MIGRATION_MODE_FORCED));
    trial->answer = json_print(trial->operation);
    job_free(job);
    timer_set(pump, 0);
}

static gboolean is_ready(gpointer data)
{
    const MigrationDryRun *trial = data;
    return trial->answer || trial->is_abandoned;
}

static gssize read_answer(gpointer data, char *buffer, size_t size)
{
    MigrationDryRun *trial = data;
    if (!trial->answer)
        return trial->is_abandoned ? -1 : 0;
    size_t length = strnlen(trial->answer + trial->sent, size);
    memcpy(buffer, trial->answer + trial->sent, length);
    trial->sent += length;
    return length ? (gssize)length : -1;
}

static void abandon(gpointer trial)
{
    ((MigrationDryRun *)trial)->is_abandoned = TRUE;
}

BodyStream migration_dry_run(Agent *agent, json_t *operation, json_t *vm, Timer *pump)
{
    static const BodyStreamOps flow = { is_ready, read_answer, abandon, trial_unref };
    static const JobType job = { POOL_DRY_RUN, ask, trial_unref };
    MigrationDryRun *trial = g_rc_box_new0(MigrationDryRun);
    trial->offer = offer_new(agent, operation, vm);
    trial->operation = operation;
    workers_submit(agent->workers, job_new(&job, g_rc_box_acquire(trial), end_trial, pump));
    return (BodyStream){ &flow, trial };
}
