#include "vm/migration/src.h"

#include <netinet/in.h>
#include <sys/pidfd.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/text.h"
#include "vm/libvirt/domain.h"

enum {
    SAMPLE_INTERVAL_MS = 500,
    WATCH_INTERVAL_MS = 100,
    ABORT_GRACE_MS = 2000,
    UNDO_PATIENCE_MS = 10000,
    UNDO_INTERVAL_MS = 20,
};

/* Any call to libvirt may hang while QEMU writes to a dead link. So one thread sends, one asks how
 * it goes, and the caller's keeps the time. */
typedef struct {
    MigrationSrc *departure;
    MigrationStats *stats;
    GMutex mutex;
    GCond changed;
    ConvergenceMonitor pace;
    gboolean has_ended, is_given_up;
    GError *error;
} Sending;

static gint64 in_ms(gint64 delay_ms)
{
    return g_get_monotonic_time() + delay_ms * G_TIME_SPAN_MILLISECOND;
}

MigrationSrc *migration_src_begin(const char *uri, const char *uuid,
                                  const MigrationSrcParams *params, GError **error)
{
    MigrationSrc *departure = g_new0(MigrationSrc, 1);
    DomainHandle *handle = &departure->handle;
    departure->connection = connection_open(uri, error);
    if (departure->connection &&
        handle_lookup_running(departure->connection, uuid, handle, error)) {
        PhaseParams *phases = &departure->phases;
        *phases = phase_params_new(handle->xml, params->copied_serials, params->forced);
        phases->flags |= VIR_MIGRATE_CHANGE_PROTECTION | VIR_MIGRATE_ABORT_ON_ERROR;
        phase_params_add(phases, VIR_MIGRATE_PARAM_TLS_DESTINATION, QEMU_TLS_NAME);
        virTypedParamsAddULLong(&phases->values, &phases->count, &phases->capacity,
                                VIR_MIGRATE_PARAM_BANDWIDTH, (guint64)(params->bytes_per_s / MIB));
        departure->limits = params->limits;
        departure->size_bytes =
            xml_query_number(handle->xml, "/domain/memory") * KIB + params->copied_bytes;
        departure->xml = phase_begin(handle->domain, phases, &departure->cookie, error);
    }
    if (departure->xml &&
        (virDomainMigrateSetMaxDowntime(handle->domain, params->max_downtime_ms, 0) == 0 ||
         fail_libvirt(error, "set the downtime")))
        return departure;
    migration_src_free(departure);
    return NULL;
}

void migration_src_free(MigrationSrc *departure)
{
    handle_clear(&departure->handle);
    g_clear_pointer(&departure->connection, virConnectClose);
    phase_params_clear(&departure->phases);
    g_free(departure->xml);
    g_free(departure->cookie);
    g_free(departure);
}

/* An abort waits for writes that a dead link holds up for a quarter of an hour. QEMU has no other
 * network sockets than a migration's. */
static void cut_streams(virDomain *domain)
{
    g_autofree char *name = g_strconcat(virDomainGetName(domain), ".pid", NULL);
    g_autofree char *text = file_read_in("/run/libvirt/qemu", name);
    int pid = (int)text_number_after(text, "");
    g_auto(Descriptor) process = pidfd_open(pid, 0);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) dir = process >= 0 ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *number; dir && (number = g_dir_read_name(dir));) {
        g_auto(Descriptor) fd = pidfd_getfd(process, (int)text_number_after(number, ""), 0);
        int protocol = 0;
        if (getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){ sizeof protocol }) ==
                0 &&
            protocol == IPPROTO_TCP)
            shutdown(fd, SHUT_RDWR);
    }
}

static gint64 read_number(virTypedParameter *values, int count, const char *name)
{
    const virTypedParameter *value = virTypedParamsGet(values, count, name);
    return !value                               ? 0
           : value->type == VIR_TYPED_PARAM_INT ? value->value.i
                                                : (gint64)value->value.ul;
}

static void sample(Sending *sending)
{
    virTypedParameter *values = NULL;
    int type = 0, count = 0;
    if (virDomainGetJobStats(sending->departure->handle.domain, &type, &values, &count, 0) != 0)
        return;
    ConvergenceSample now = {
        read_number(values, count, VIR_DOMAIN_JOB_DATA_PROCESSED),
        read_number(values, count, VIR_DOMAIN_JOB_MEMORY_REMAINING),
        read_number(values, count, VIR_DOMAIN_JOB_DISK_REMAINING),
        read_number(values, count, VIR_DOMAIN_JOB_AUTO_CONVERGE_THROTTLE),
    };
    gint64 memory = read_number(values, count, VIR_DOMAIN_JOB_MEMORY_TOTAL);
    gint64 unbegun =
        memory ? 0 : xml_query_number(sending->departure->handle.xml, "/domain/memory") * KIB;
    MigrationStats *stats = sending->stats;
    stats->total_bytes = read_number(values, count, VIR_DOMAIN_JOB_DATA_TOTAL) + unbegun;
    stats->remaining_bytes = now.memory_left_bytes + now.disk_left_bytes + unbegun;
    stats->dirty_bytes_per_s = read_number(values, count, VIR_DOMAIN_JOB_MEMORY_DIRTY_RATE) *
                               read_number(values, count, VIR_DOMAIN_JOB_MEMORY_PAGE_SIZE);
    stats->throttle_percent = MAX(now.throttle_percent, (gint64)stats->throttle_percent);
    virTypedParamsFree(values, count);

    LOCK_TO_END_OF_BLOCK(&sending->mutex);
    gint64 now_us = g_get_monotonic_time();
    stats->bytes_per_s = MAX(now.sent_bytes - sending->pace.best.sent_bytes, 0) /
                         MAX((now_us - sending->pace.flowed_us) / 1000, 1) * 1000;
    convergence_add_sample(&sending->pace, now, now_us);
}

/* Returns FALSE once the sending has ended. */
static gboolean rest(Sending *sending, gint64 delay_ms)
{
    LOCK_TO_END_OF_BLOCK(&sending->mutex);
    gint64 until_us = in_ms(delay_ms);
    while (!sending->has_ended && g_cond_wait_until(&sending->changed, &sending->mutex, until_us))
        continue;
    return !sending->has_ended;
}

static gpointer ask(gpointer data)
{
    Sending *sending = data;
    while (rest(sending, SAMPLE_INTERVAL_MS)) {
        if (g_atomic_int_get(&sending->is_given_up))
            virDomainAbortJob(sending->departure->handle.domain);
        else
            sample(sending);
    }
    return NULL;
}

static gboolean is_paused(virDomain *domain)
{
    int state = VIR_DOMAIN_NOSTATE;
    return virDomainGetState(domain, &state, NULL, 0) == 0 && state == VIR_DOMAIN_PAUSED;
}

static gpointer perform(gpointer data)
{
    Sending *sending = data;
    MigrationSrc *departure = sending->departure;
    virDomain *domain = departure->handle.domain;
    if (phase_perform(domain, &departure->phases, &departure->cookie, &sending->error) &&
        !is_paused(domain))
        fail(&sending->error, ERROR_FAILED, "the guest has panicked or stopped meanwhile");
    LOCK_TO_END_OF_BLOCK(&sending->mutex);
    sending->has_ended = TRUE;
    g_cond_broadcast(&sending->changed);
    return NULL;
}

static gboolean check_pace(Sending *sending, GError **error)
{
    LOCK_TO_END_OF_BLOCK(&sending->mutex);
    const ConvergenceMonitor *pace = &sending->pace;
    switch (convergence_check(pace, g_get_monotonic_time())) {
    case CONVERGENCE_NO_TRAFFIC:
        return fail(error, ERROR_UNREACHABLE, "QEMU could send nothing for %d s",
                    (int)pace->limits.silence_s);
    case CONVERGENCE_STALLED:
        return fail(error, ERROR_EXPIRED,
                    "the guest changes its memory or disks faster than they are sent: nothing "
                    "was gained for %d s",
                    (int)pace->limits.stall_s);
    case CONVERGENCE_TIMED_OUT:
        return fail(error, ERROR_EXPIRED,
                    "it was not over after %" G_GINT64_FORMAT " s, the limit for its size",
                    convergence_deadline_s(pace));
    default:
        return TRUE;
    }
}

gboolean migration_src_perform(MigrationSrc *departure, const char *host, int port,
                               const char *cookie, MigrationStats *stats, GCancellable *cancellable,
                               GError **error)
{
    g_autofree char *uri = g_strdup_printf("tcp://%s:%d", host, port);
    phase_params_add(&departure->phases, VIR_MIGRATE_PARAM_URI, uri);
    g_free(departure->cookie);
    departure->cookie = g_strdup(cookie);

    stats->total_bytes = stats->remaining_bytes = departure->size_bytes;
    Sending sending = {
        departure,
        stats,
        .pace = convergence_begin(departure->limits, departure->size_bytes, g_get_monotonic_time()),
    };
    GThread *performer = g_thread_new("migration", perform, &sending);
    GThread *asker = g_thread_new("migration figures", ask, &sending);
    gboolean goes_on = TRUE;
    while (goes_on && rest(&sending, WATCH_INTERVAL_MS))
        goes_on = !g_cancellable_set_error_if_cancelled(cancellable, error) &&
                  check_pace(&sending, error);
    g_atomic_int_set(&sending.is_given_up, !goes_on);
    while (rest(&sending, ABORT_GRACE_MS))
        cut_streams(departure->handle.domain);
    g_thread_join(performer);
    g_thread_join(asker);
    g_mutex_clear(&sending.mutex);
    g_cond_clear(&sending.changed);

    g_autoptr(GError) failure = sending.error;
    if (!goes_on || !failure)
        return goes_on;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

gint64 migration_src_confirm(MigrationSrc *departure, MigrationStats *stats)
{
    virTypedParameter *values = NULL;
    int type = 0, count = 0;
    virDomain *domain = departure->handle.domain;
    if (!phase_confirm(domain, &departure->phases, NULL) ||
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

    cut_streams(handle.domain);
    gint64 until_us = in_ms(UNDO_PATIENCE_MS);
    virDomainJobInfo job;
    while (virDomainGetJobInfo(handle.domain, &job) != 0 || job.type != VIR_DOMAIN_JOB_NONE) {
        if (virDomainIsActive(handle.domain) == 0)
            return TRUE;
        if (g_get_monotonic_time() > until_us)
            return fail(error, ERROR_FAILED, "libvirt has not ended the migration yet");
        virDomainAbortJob(handle.domain);
        g_usleep(UNDO_INTERVAL_MS * G_TIME_SPAN_MILLISECOND);
    }
    /* A guest that has panicked is left for its run policy. */
    int state = VIR_DOMAIN_NOSTATE;
    virDomainGetState(handle.domain, &state, NULL, 0);
    return state == VIR_DOMAIN_CRASHED || domain_resume(connection, uuid, error);
}
