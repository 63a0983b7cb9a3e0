#include "agent/host/gpu_pool.h"

#include "agent/host/gpu_claims.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/enqueue.h"
#include "agent/runtime/events.h"
#include "vm/libvirt/hostdevs.h"

enum {
    POLL_INTERVAL_S = 5,
    LONGEST_REASON = 1000,
};

typedef struct {
    const Config *config;
    GpuSurvey *survey;
} Errand;

static void errand_free(gpointer data)
{
    g_clear_pointer(&((Errand *)data)->survey, gpu_survey_free);
    g_free(data);
}

static gboolean take_survey(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Errand *errand = data;
    GpuSurvey *survey = errand->survey = gpu_survey_new(errand->config);
    if (!survey->any_usable) {
        survey->hostdevs = g_ptr_array_new();
        return TRUE;
    }
    g_autoptr(virConnect) connection = connection_open(errand->config->libvirt_uri, error);
    survey->hostdevs = connection ? hostdevs_list(connection, error) : NULL;
    return survey->hostdevs != NULL;
}

GPtrArray *gpu_pool_claimants(const GpuPool *pool)
{
    GPtrArray *objects = store_list_having(pool->agent->store, KIND_VM, gpu_claim_fields);
    g_ptr_array_extend_and_steal(objects,
                                 store_list(pool->agent->store, KIND_GPU_QUARANTINE, NULL));
    return objects;
}

static void on_surveyed(Job *finished, gpointer owner)
{
    g_autoptr(Job) job = finished;
    GpuPool *pool = owner;
    g_clear_pointer(&pool->survey, gpu_survey_free);
    pool->survey = g_steal_pointer(&((Errand *)job->data)->survey);
    if (gpu_survey_found_users(pool->survey)) {
        g_autoptr(GPtrArray) machines = store_list(pool->agent->store, KIND_VM, NULL);
        gpu_survey_drop_own(pool->survey, machines);
    }
    pool->surveyed_us = g_get_monotonic_time();
    pool->surveying = FALSE;
    if (pool->outdated)
        gpu_pool_look_again(pool);
    wake_followers_by_priority(pool->agent, GPU_POOL_TARGET);
}

void gpu_pool_look_again(GpuPool *pool)
{
    static const JobType surveying = { POOL_LIBVIRT, take_survey, errand_free };
    pool->outdated = pool->surveying;
    if (pool->surveying)
        return;
    pool->surveying = TRUE;
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){ pool->agent->config };
    workers_submit(pool->agent->workers, job_new(&surveying, errand, on_surveyed, pool));
}

static void on_udev_event(gpointer pool)
{
    gpu_pool_look_again(pool);
}

GpuPool *gpu_pool_new(Agent *agent)
{
    GpuPool *pool = g_new(GpuPool, 1);
    g_autoptr(GError) error = NULL;
    *pool = (GpuPool){ agent, .monitor = pci_monitor_new(on_udev_event, pool, &error) };
    if (error)
        g_warning("a GPU that comes or goes will not be noticed: %s", error->message);
    gpu_pool_look_again(pool);
    return pool;
}

void gpu_pool_free(GpuPool *pool)
{
    g_clear_pointer(&pool->monitor, pci_monitor_free);
    g_clear_pointer(&pool->survey, gpu_survey_free);
    g_free(pool);
}

void gpu_pool_notice_domains(GpuPool *pool)
{
    if (pool->surveying || pool->survey->any_usable)
        gpu_pool_look_again(pool);
}

void gpu_pool_notice_change(Agent *agent, const json_t *before, const json_t *after)
{
    KindId kind = object_kind(after ? after : before)->id;
    if (kind != KIND_VM && kind != KIND_GPU_QUARANTINE)
        return;
    g_autoptr(json_t) had = gpu_claims_held(json_at(before, "status"));
    g_autoptr(json_t) has = gpu_claims_held(json_at(after, "status"));
    if (kind == KIND_GPU_QUARANTINE || !json_same(had, has) ||
        !json_same_at(before, after, "status.nominatedGPUs"))
        wake_followers_by_priority(agent, GPU_POOL_TARGET);
}

gboolean gpu_pool_is_current(const GpuPool *pool)
{
    return !pool->surveying && pool->survey->hostdevs;
}

void gpu_pool_poll(GpuPool *pool, Task *task)
{
    if (pool->surveying || (pool->survey->hostdevs && !g_hash_table_size(pool->survey->processes)))
        return;
    if (g_get_monotonic_time() - pool->surveyed_us >= POLL_INTERVAL_S * G_USEC_PER_SEC)
        gpu_pool_look_again(pool);
    else
        task_wake_in(task, POLL_INTERVAL_S);
}

GpuUses *gpu_pool_uses(const GpuPool *pool)
{
    g_autoptr(GPtrArray) objects = gpu_pool_claimants(pool);
    return gpu_survey_uses(pool->survey, pool->agent->config, objects);
}

Handover *gpu_pool_begin_handover(const GpuPool *pool)
{
    const Config *config = pool->agent->config;
    g_autofree char *folder = config_gpu_folder(config);
    return handover_new(folder, pool->agent->boot_id, config->handover_timeout_s);
}

static void set_aside(gpointer address, gpointer reason, gpointer agent)
{
    g_autofree char *name = g_strdelimit(g_strdup(address), ":", '-');
    g_autofree char *text = g_utf8_make_valid(reason, (gssize)strnlen(reason, LONGEST_REASON));
    g_autoptr(json_t) quarantine = object_new(KIND_GPU_QUARANTINE, NULL, name);
    g_autoptr(Problems) problems = problems_new();
    json_put(quarantine, "spec", json_pack("{s:s, s:s}", "address", address, "reason", text));
    if (!admit_create(agent, quarantine, problems, NULL))
        return;
    store_put(((Agent *)agent)->store, quarantine);
    events_record(agent, quarantine, TRUE, "SetAside", text);
}

void gpu_pool_end_handover(GpuPool *pool, const Handover *handover)
{
    g_hash_table_foreach(handover->faults, set_aside, pool->agent);
    gpu_pool_look_again(pool);
}
