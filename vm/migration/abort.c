#include "vm/migration/abort.h"

#include <netinet/in.h>
#include <sys/pidfd.h>

#include "base/file.h"
#include "base/text.h"

enum {
    STUCK_AFTER_US = 2 * G_USEC_PER_SEC,
};

static gboolean is_tcp_socket(int fd)
{
    int protocol = 0;
    socklen_t size = sizeof protocol;
    return getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) == 0 &&
           protocol == IPPROTO_TCP;
}

gboolean migration_shut_down_sockets(virDomain *domain)
{
    g_autofree char *name = g_strconcat(virDomainGetName(domain), ".pid", NULL);
    g_autofree char *text = file_read_in("/run/libvirt/qemu", name);
    int pid = (int)text_number_after(text, "");
    g_auto(Descriptor) process = pidfd_open(pid, 0);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) dir = process >= 0 ? g_dir_open(path, 0, NULL) : NULL;
    gboolean found = FALSE;
    for (const char *number; dir && (number = g_dir_read_name(dir));) {
        g_auto(Descriptor) fd = pidfd_getfd(process, (int)text_number_after(number, ""), 0);
        if (is_tcp_socket(fd)) {
            shutdown(fd, SHUT_RDWR);
            found = TRUE;
        }
    }
    return found;
}

/* libvirt itself, or virsh, may have cancelled the migration at its switchover. */
static void release_switchover(const DomainHandle *handle, const virDomainJobInfo *job)
{
    if (job->memTotal) {
        /* QEMU 7.2 may wait, with the guest paused, for the word to go on. */
        handle_monitor_command(handle, "migrate-continue",
                               json_pack("{s:s}", "state", "cancelling"));
    } else {
        /* libvirt may wait for a pause that QEMU has already ended. */
        virDomainSuspend(handle->domain);
    }
}

void migration_abort(const DomainHandle *handle, gint64 started_us)
{
    virDomain *domain = handle->domain;
    gboolean is_disconnected = migration_shut_down_sockets(domain);
    virDomainJobInfo job;
    if (virDomainGetJobInfo(domain, &job) != 0 || job.type != VIR_DOMAIN_JOB_UNBOUNDED)
        return;
    /* A cancellation at the switchover can crash QEMU 7.2, and that can come at any time during
     * the memory copy. A broken connection ends the migration safely. */
    if (!job.memTotal || !is_disconnected)
        virDomainAbortJob(domain);
    if (g_get_monotonic_time() - started_us > STUCK_AFTER_US)
        release_switchover(handle, &job);
}
