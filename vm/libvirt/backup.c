#include "vm/libvirt/backup.h"

#include "base/error.h"
#include "vm/libvirt/handle.h"
#include "vm/plan.h"

enum {
    /* A freeze first flushes the guest's caches. */
    FREEZE_TIMEOUT_S = 60,
    ABORT_TIMEOUT_S = 20,
    POLL_INTERVAL_MS = 50,
};

static gboolean run_agent_command(const DomainHandle *handle, const char *command,
                                  const char *action, GError **error)
{
    g_autoptr(json_t) reply = handle_guest_agent_command(handle, command, NULL, FREEZE_TIMEOUT_S);
    return reply || fail_libvirt(error, action);
}

/* A blocked thaw command is not an error, because the freeze was then blocked too. */
static gboolean thaw(const DomainHandle *handle, GError **error)
{
    if (run_agent_command(handle, "guest-fsfreeze-thaw", "thaw the guest's file systems", error))
        return TRUE;
    if (!strstr((*error)->message, "disabled") && !strstr((*error)->message, "not been found"))
        return FALSE;
    g_clear_error(error);
    return TRUE;
}

static gboolean begin_job(const DomainHandle *handle, const Backup *backup, GError **error)
{
    g_autofree char *serial = plan_disk_serial(backup->disk_uid);
    g_autofree char *target = handle_query_disk(handle, serial, "target/@dev");
    if (!target)
        return fail(error, ERROR_FAILED, "the disk is not currently attached to the domain");

    g_autoptr(xmlDoc) document = xml_new("domainbackup", "mode", "push", NULL);
    xmlNode *disk = xml_add(xml_add(xmlDocGetRootElement(document), "disks", NULL), "disk", "name",
                            target, "type", "file", NULL);
    xml_add(disk, "target", "file", backup->copy_path, NULL);
    xml_add(disk, "driver", "type", "qcow2", NULL);
    g_autofree char *xml = xml_print(document);
    return virDomainBackupBegin(handle->domain, xml, NULL, 0) == 0 ||
           fail_libvirt(error, "begin the copy");
}

static gboolean begin_job_frozen(const DomainHandle *handle, Backup *backup, GError **error)
{
    backup->was_frozen =
        run_agent_command(handle, "guest-fsfreeze-freeze", "freeze the guest's file systems",
                          backup->require_freeze ? error : NULL);
    gboolean started =
        (backup->was_frozen || !backup->require_freeze) && begin_job(handle, backup, error);

    g_autoptr(GError) thaw_error = NULL;
    if (!thaw(handle, &thaw_error) && started)
        g_propagate_error(error, g_steal_pointer(&thaw_error));
    return !*error;
}

/* Updates `progress`. Returns a virDomainJobType, or -1 on error. */
static int read_job(const DomainHandle *handle, unsigned flags, Progress *progress)
{
    int type = VIR_DOMAIN_JOB_NONE, count = 0;
    virTypedParameter *values = NULL;
    unsigned long long done = 0, total = 0;
    if (virDomainGetJobStats(handle->domain, &type, &values, &count, flags) != 0)
        return -1;
    if (virTypedParamsGetULLong(values, count, VIR_DOMAIN_JOB_DISK_PROCESSED, &done) == 1 &&
        virTypedParamsGetULLong(values, count, VIR_DOMAIN_JOB_DISK_TOTAL, &total) == 1) {
        progress->done = (gint64)done;
        progress->total = (gint64)total;
    }
    virTypedParamsFree(values, count);
    return type;
}

static gboolean wait_for_job(const DomainHandle *handle, const Backup *backup, GError **error)
{
    int type;
    while ((type = read_job(handle, 0, backup->progress)) > VIR_DOMAIN_JOB_NONE) {
        if (!backup->should_continue(backup->data, error))
            return FALSE;
        g_usleep(POLL_INTERVAL_MS * G_TIME_SPAN_MILLISECOND);
    }
    if (type < 0)
        return fail_libvirt(error, "read the progress of the copy");
    return read_job(handle, VIR_DOMAIN_JOB_STATS_COMPLETED, backup->progress) ==
               VIR_DOMAIN_JOB_COMPLETED ||
           fail(error, ERROR_FAILED, "QEMU has not finished the copy; see its log");
}

gboolean backup_take(virConnect *connection, Backup *backup, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    /* libvirt would wait 30 s for the other job, with the guest frozen. */
    return handle_lookup_running(connection, backup->uuid, &handle, error) &&
           (read_job(&handle, 0, &(Progress){ 0 }) == VIR_DOMAIN_JOB_NONE ||
            fail(error, ERROR_FAILED, "the domain is busy with another job, such as a backup")) &&
           (backup->try_freeze ? begin_job_frozen(&handle, backup, error)
                               : begin_job(&handle, backup, error)) &&
           wait_for_job(&handle, backup, error);
}

static gboolean is_copying(const DomainHandle *handle, const Backup *backup)
{
    g_autoptr(xmlDoc) xml = xml_parse_and_free(virDomainBackupGetXMLDesc(handle->domain, 0));
    g_autofree char *path = xml ? xml_query(xml, "//disk/target/@file") : NULL;
    return g_strcmp0(path, backup->copy_path) == 0;
}

static gboolean abort_job(const DomainHandle *handle, const Backup *backup, GError **error)
{
    gint64 deadline_us = g_get_monotonic_time() + ABORT_TIMEOUT_S * G_TIME_SPAN_SECOND;
    while (is_copying(handle, backup)) {
        if (g_get_monotonic_time() > deadline_us)
            return fail(error, ERROR_FAILED, "QEMU has not aborted an unfinished copy");
        virDomainAbortJob(handle->domain);
        g_usleep(POLL_INTERVAL_MS * G_TIME_SPAN_MILLISECOND);
    }
    /* is_copying also returns FALSE if the connection to libvirtd was lost. */
    int code = virGetLastErrorCode();
    return code == VIR_ERR_OK || code == VIR_ERR_NO_DOMAIN_BACKUP || code == VIR_ERR_NO_DOMAIN ||
           code == VIR_ERR_OPERATION_INVALID || fail_libvirt(error, "end the copy");
}

gboolean backup_abandon(virConnect *connection, const Backup *backup, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    if (!handle_lookup(connection, backup->uuid, &handle, error))
        return FALSE;
    if (!handle_is_active(&handle))
        return TRUE;
    gboolean is_thawed = !backup->try_freeze || thaw(&handle, error);
    return abort_job(&handle, backup, is_thawed ? error : NULL) && is_thawed;
}
