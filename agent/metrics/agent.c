/* Metrics of the agent itself: its process, its work and its objects. */
#include <sys/resource.h>

#include "agent/host/hypervisor.h"
#include "agent/metrics/page.h"
#include "api/quantity.h"
#include "base/file.h"
#include "base/text.h"

static gint64 started_us;

__attribute__((constructor)) static void record_start_time(void)
{
    started_us = g_get_real_time();
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / G_USEC_PER_SEC;
}

static unsigned count_open_files(void)
{
    g_autoptr(GDir) dir = g_dir_open("/proc/self/fd", 0, NULL);
    unsigned count = 0;
    while (dir && g_dir_read_name(dir))
        count++;
    return count;
}

/* Uses the same metric names as the Prometheus client libraries. */
static void write_process(Exposition *out)
{
    struct rusage used = { 0 };
    getrusage(RUSAGE_SELF, &used);
    g_autofree char *status = file_read_in("/proc/self", "status");
    expose_value(out, "process_start_time_seconds", "When the agent started.",
                 (double)started_us / G_USEC_PER_SEC);
    expose_value(out, "process_cpu_seconds_total", "CPU time of the agent.",
                 seconds_of(used.ru_utime) + seconds_of(used.ru_stime));
    expose_value(out, "process_resident_memory_bytes", "Memory of the agent.",
                 (double)(text_number_after(status, "VmRSS:") * KIB));
    expose_value(out, "process_open_fds", "Open files of the agent.", count_open_files());
}

static void write_work(Exposition *out, const Runtime *runtime)
{
    WorkQueueCounts counts = work_queue_count(runtime->queue);
    expose_value(out, "dvpnode_reconciles_total", "Reconciles of objects.",
                 (double)counts.reconciles);
    expose_value(out, "dvpnode_reconcile_queue_length", "Objects waiting to be reconciled.",
                 counts.queued);
    expose_value(out, "dvpnode_jobs_running",
                 "Object jobs that are running or waiting for a worker.", counts.running_jobs);
    expose_family(out, "dvpnode_jobs_total", "Object jobs that have finished.");
    expose_sample(out, (double)(counts.ended_jobs - counts.failed_jobs), "result", "success", NULL);
    expose_sample(out, (double)counts.failed_jobs, "result", "failure", NULL);
    expose_value(out, "dvpnode_store_failed_commits_total", "Writes that the database refused.",
                 (double)store_failed_commits(runtime->store));
}

static void write_phases(Exposition *out, const Kind *kind, const gint64 *counts)
{
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        if (counts[phase])
            expose_sample(out, (double)counts[phase], "kind", kind->name, "phase",
                          phase_name(phase), NULL);
}

void metrics_write_agent(Exposition *out, const HostState *host, const PhaseCounts *phases)
{
    expose_family(out, "dvpnode_build_info", "The agent's version.");
    expose_sample(out, 1, "version", DVPNODE_VERSION, NULL);
    write_process(out);
    expose_value(out, "dvpnode_libvirt_up", "Whether the agent is connected to libvirt.",
                 host->hypervisor->subscription != NULL);
    expose_value(out, "dvpnode_kvm_enabled", "Whether guests get KVM, and not an emulated CPU.",
                 !host->hypervisor->kvm_blocker);
    write_work(out, host->runtime);
    expose_family(out, "dvpnode_objects", "Objects by kind and phase.");
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        write_phases(out, kind, phases->of[kind->id]);
}
