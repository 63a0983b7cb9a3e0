#include "vm/migration/src.h"

#include "api/quantity.h"
#include "base/error.h"
#include "base/lock.h"
#include "vm/libvirt/domain.h"
#include "vm/migration/abort.h"
#include "vm/migration/disk_throttle.h"

enum {
    SAMPLE_INTERVAL_MS = 500,
    WATCH_INTERVAL_MS = 100,
    ABORT_GRACE_MS = 2000,
    CANCEL_TIMEOUT_MS = 10000,
    CANCEL_POLL_MS = 20,
};

/* Any libvirt call may hang while QEMU writes to a dead link. One thread therefore performs the
 * migration, a second samples its progress, and the caller's thread enforces the time limits. */
typedef struct {
    MigrationSrc *src;
    MigrationStats *stats;
    GMutex mutex;
    GCond changed;
    ConvergenceMonitor monitor;
    gboolean has_ended, is_aborted;
    GError *error;
} Transfer;

static gint64 deadline_after_ms(gint64 delay_ms)
{
    return g_get_monotonic_time() + delay_ms * G_TIME_SPAN_MILLISECOND;
}

MigrationSrc *migration_src_begin(const char *uri, const char *uuid,
                                  const MigrationSrcParams *params, GError **error)
{
    MigrationSrc *src = g_new0(MigrationSrc, 1);
    DomainHandle *handle = &src->handle;
    src->connection = connection_open(uri, error);
    src->sampler_connection = src->connection ? connection_open(uri, error) : NULL;
    if (src->sampler_connection &&
        handle_lookup_running(src->sampler_connection, uuid, &src->sampler_handle, error) &&
        handle_lookup_running(src->connection, uuid, handle, error)) {
        PhaseParams *phases = &src->phases;
        *phases = phase_params_new(handle->xml, params->copied_serials, params->forced);
        phases->flags |= VIR_MIGRATE_CHANGE_PROTECTION | VIR_MIGRATE_ABORT_ON_ERROR;
        phase_params_add(phases, VIR_MIGRATE_PARAM_TLS_DESTINATION, QEMU_TLS_NAME);
        virTypedParamsAddULLong(&phases->values, &phases->count, &phases->capacity,
                                VIR_MIGRATE_PARAM_BANDWIDTH, (guint64)(params->bytes_per_s / MIB));
        src->copied_serials = g_strdupv(params->copied_serials);
        src->limits = params->limits;
        src->limits.max_write_bytes_per_s = params->forced ? params->bytes_per_s : 0;
        src->size_bytes =
            xml_query_number(handle->xml, "/domain/memory") * KIB + params->copied_bytes;
        src->xml = phase_begin(handle->domain, phases, &src->cookie, error);
    }
    if (src->xml &&
        (virDomainMigrateSetMaxDowntime(handle->domain, params->max_downtime_ms, 0) == 0 ||
         fail_libvirt(error, "set the downtime")))
        return src;
    migration_src_free(src);
    return NULL;
}

void migration_src_free(MigrationSrc *src)
{
    handle_clear(&src->sampler_handle);
    g_clear_pointer(&src->sampler_connection, virConnectClose);
    handle_clear(&src->handle);
    g_clear_pointer(&src->connection, virConnectClose);
    phase_params_clear(&src->phases);
    g_strfreev(src->copied_serials);
    g_free(src->xml);
    g_free(src->cookie);
    g_free(src);
}

static gint64 read_number(virTypedParameter *values, int count, const char *name)
{
    const virTypedParameter *value = virTypedParamsGet(values, count, name);
    return !value                               ? 0
           : value->type == VIR_TYPED_PARAM_INT ? value->value.i
                                                : (gint64)value->value.ul;
}

static void take_sample(Transfer *transfer)
{
    virTypedParameter *values = NULL;
    int type = 0, count = 0;
    if (virDomainGetJobStats(transfer->src->sampler_handle.domain, &type, &values, &count, 0) != 0)
        return;
    ConvergenceSample now = {
        read_number(values, count, VIR_DOMAIN_JOB_DATA_PROCESSED),
        read_number(values, count, VIR_DOMAIN_JOB_MEMORY_REMAINING),
        read_number(values, count, VIR_DOMAIN_JOB_DISK_REMAINING),
        read_number(values, count, VIR_DOMAIN_JOB_AUTO_CONVERGE_THROTTLE),
        read_number(values, count, VIR_DOMAIN_JOB_DISK_PROCESSED),
    };
    gint64 memory = read_number(values, count, VIR_DOMAIN_JOB_MEMORY_TOTAL);
    gint64 uncounted_memory_bytes =
        memory ? 0 : xml_query_number(transfer->src->sampler_handle.xml, "/domain/memory") * KIB;
    MigrationStats *stats = transfer->stats;
    stats->total_bytes =
        read_number(values, count, VIR_DOMAIN_JOB_DATA_TOTAL) + uncounted_memory_bytes;
    stats->remaining_bytes = now.memory_left_bytes + now.disk_left_bytes + uncounted_memory_bytes;
    stats->dirty_bytes_per_s = read_number(values, count, VIR_DOMAIN_JOB_MEMORY_DIRTY_RATE) *
                               read_number(values, count, VIR_DOMAIN_JOB_MEMORY_PAGE_SIZE);
    stats->throttle_percent = MAX(now.throttle_percent, (gint64)stats->throttle_percent);
    virTypedParamsFree(values, count);

    LOCK_TO_END_OF_BLOCK(&transfer->mutex);
    gint64 now_us = g_get_monotonic_time();
    stats->bytes_per_s = MAX(now.sent_bytes - transfer->monitor.best.sent_bytes, 0) /
                         MAX((now_us - transfer->monitor.last_traffic_us) / 1000, 1) * 1000;
    convergence_add_sample(&transfer->monitor, now, now_us);
}

/* Only the sampler's thread changes the monitor, so it may read it without the lock. */
static void apply_write_limit(Transfer *transfer)
{
    gint64 limit = transfer->monitor.write_bytes_per_s;
    if (limit != transfer->stats->write_limit_bytes_per_s &&
        disk_throttle_set(&transfer->src->sampler_handle, transfer->src->copied_serials, limit))
        transfer->stats->write_limit_bytes_per_s = limit;
}

/* Waits for up to `delay_ms`. Returns FALSE once the transfer has ended. */
static gboolean wait_while_running(Transfer *transfer, gint64 delay_ms)
{
    LOCK_TO_END_OF_BLOCK(&transfer->mutex);
    gint64 until_us = deadline_after_ms(delay_ms);
    while (!transfer->has_ended &&
           g_cond_wait_until(&transfer->changed, &transfer->mutex, until_us))
        continue;
    return !transfer->has_ended;
}

static gpointer sampler_thread(gpointer data)
{
    Transfer *transfer = data;
    while (wait_while_running(transfer, SAMPLE_INTERVAL_MS) &&
           !g_atomic_int_get(&transfer->is_aborted)) {
        take_sample(transfer);
        apply_write_limit(transfer);
    }
    gint64 started_us = g_get_monotonic_time();
    for (gint64 delay_ms = 0; wait_while_running(transfer, delay_ms); delay_ms = WATCH_INTERVAL_MS)
        migration_abort(&transfer->src->sampler_handle, started_us);
    return NULL;
}

static gboolean is_paused(virDomain *domain)
{
    int state = VIR_DOMAIN_NOSTATE;
    return virDomainGetState(domain, &state, NULL, 0) == 0 && state == VIR_DOMAIN_PAUSED;
}

static gpointer perform_thread(gpointer data)
{
    Transfer *transfer = data;
    MigrationSrc *src = transfer->src;
    virDomain *domain = src->handle.domain;
    if (phase_perform(domain, &src->phases, &src->cookie, &transfer->error) && !is_paused(domain))
        fail(&transfer->error, ERROR_FAILED, "the guest has panicked or stopped meanwhile");
    LOCK_TO_END_OF_BLOCK(&transfer->mutex);
    transfer->has_ended = TRUE;
    g_cond_broadcast(&transfer->changed);
    return NULL;
}

static gboolean check_convergence(Transfer *transfer, GError **error)
{
    LOCK_TO_END_OF_BLOCK(&transfer->mutex);
    const ConvergenceMonitor *monitor = &transfer->monitor;
    switch (convergence_check(monitor, g_get_monotonic_time())) {
    case CONVERGENCE_NO_TRAFFIC:
        return fail(error, ERROR_UNREACHABLE, "QEMU could send nothing for %d s",
                    (int)monitor->limits.silence_s);
    case CONVERGENCE_STALLED:
        return fail(error, ERROR_EXPIRED,
                    "the guest changes its memory or disks faster than they are sent: there was "
                    "no progress for %d s",
                    (int)monitor->limits.stall_s);
    case CONVERGENCE_TIMED_OUT:
        return fail(error, ERROR_EXPIRED,
                    "the migration had not finished after %" G_GINT64_FORMAT
                    " s, the limit for its size",
                    convergence_deadline_s(monitor));
    default:
        return TRUE;
    }
}

gboolean migration_src_perform(MigrationSrc *src, const char *host, int port, const char *cookie,
                               MigrationStats *stats, GCancellable *cancellable, GError **error)
{
    g_autofree char *uri = g_strdup_printf("tcp://%s:%d", host, port);
    phase_params_add(&src->phases, VIR_MIGRATE_PARAM_URI, uri);
    g_free(src->cookie);
    src->cookie = g_strdup(cookie);

    stats->total_bytes = stats->remaining_bytes = src->size_bytes;
    Transfer transfer = {
        src,
        stats,
        .monitor = convergence_begin(src->limits, src->size_bytes, g_get_monotonic_time()),
    };
    GThread *performer = g_thread_new("migration", perform_thread, &transfer);
    GThread *sampler = g_thread_new("migration stats", sampler_thread, &transfer);
    gboolean may_continue = TRUE;
    while (may_continue && wait_while_running(&transfer, WATCH_INTERVAL_MS))
        may_continue = !g_cancellable_set_error_if_cancelled(cancellable, error) &&
                       check_convergence(&transfer, error);
    g_atomic_int_set(&transfer.is_aborted, !may_continue);
    while (wait_while_running(&transfer, ABORT_GRACE_MS))
        migration_shut_down_sockets(src->handle.domain);
    g_thread_join(performer);
    g_thread_join(sampler);
    g_mutex_clear(&transfer.mutex);
    g_cond_clear(&transfer.changed);

    g_autoptr(GError) failure = transfer.error;
    if (!may_continue || !failure)
        return may_continue;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

gint64 migration_src_confirm(MigrationSrc *src, MigrationStats *stats)
{
    virTypedParameter *values = NULL;
    int type = 0, count = 0;
    virDomain *domain = src->handle.domain;
    if (!phase_confirm(domain, &src->phases, NULL) ||
        virDomainGetJobStats(domain, &type, &values, &count, VIR_DOMAIN_JOB_STATS_COMPLETED) != 0)
        return -1;
    gint64 downtime_ms = count ? read_number(values, count, VIR_DOMAIN_JOB_DOWNTIME) : -1;
    if (count) {
        stats->total_bytes = read_number(values, count, VIR_DOMAIN_JOB_DATA_TOTAL);
        gint64 took_ms = read_number(values, count, VIR_DOMAIN_JOB_TIME_ELAPSED);
        stats->bytes_per_s =
            read_number(values, count, VIR_DOMAIN_JOB_DATA_PROCESSED) / MAX(took_ms, 1) * 1000;
    }
    virTypedParamsFree(values, count);
    return downtime_ms;
}

void migration_src_end_as_migrated(const DomainHandle *handle)
{
    PhaseParams phases = { VIR_MIGRATE_LIVE | VIR_MIGRATE_UNSAFE | VIR_MIGRATE_CHANGE_PROTECTION };
    g_autofree char *cookie = NULL;
    g_autofree char *xml = phase_begin(handle->domain, &phases, &cookie, NULL);
    if (xml)
        phase_confirm(handle->domain, &phases, NULL);
}

gboolean migration_src_cancel(virConnect *connection, const char *uuid, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    if (!handle_lookup(connection, uuid, &handle, error))
        return FALSE;
    if (!handle_is_active(&handle))
        return TRUE;

    migration_shut_down_sockets(handle.domain);
    gint64 started_us = g_get_monotonic_time(), until_us = deadline_after_ms(CANCEL_TIMEOUT_MS);
    virDomainJobInfo job;
    while (virDomainGetJobInfo(handle.domain, &job) != 0 || job.type != VIR_DOMAIN_JOB_NONE) {
        if (virDomainIsActive(handle.domain) == 0)
            return TRUE;
        if (g_get_monotonic_time() > until_us)
            return fail(error, ERROR_FAILED, "libvirt has not ended the migration yet");
        migration_abort(&handle, started_us);
        g_usleep(CANCEL_POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
    /* A guest that has panicked is left for its run policy. */
    int state = VIR_DOMAIN_NOSTATE;
    virDomainGetState(handle.domain, &state, NULL, 0);
    return state == VIR_DOMAIN_CRASHED ||
           (domain_resume(connection, uuid, error) && disk_throttle_clear(&handle, error));
}
