/* Thread pools that run blocking jobs and deliver the results to the main thread. */
#pragma once

#include <gio/gio.h>

/* Each kind of slow work has its own pool, so that one kind cannot starve another. */
typedef enum {
    POOL_LIBVIRT,
    POOL_START,
    POOL_RESIZE,
    POOL_THAW,
    POOL_GPU,
    POOL_FILES,
    POOL_TRANSFER,
    POOL_COPY,
    POOL_PROBE,
    POOL_CONSOLE,
    POOL_MIGRATION,
    POOL_DRY_RUN,
    POOL_COUNT,
} Pool;

enum {
    MAX_CONSOLES = 64,
};

typedef struct {
    Pool pool;
    /* Runs on a worker, and may touch nothing but `data` and the configuration. */
    gboolean (*run)(gpointer data, GCancellable *cancellable, GError **error);
    GDestroyNotify free;
} JobType;

typedef struct Job Job;
struct Job {
    const JobType *type;
    gpointer data;
    GCancellable *cancellable;
    GError *error;
    /* Called on the main thread. Takes ownership of the job. */
    void (*finished)(Job *job, gpointer owner);
    gpointer owner;
};

Job *job_new(const JobType *type, gpointer data, void (*finished)(Job *job, gpointer owner),
             gpointer owner);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

typedef struct Workers Workers;

Workers *workers_new(void);
void workers_submit(Workers *workers, Job *job);
/* Checks whether every submitted job has delivered its result. */
gboolean workers_are_idle(const Workers *workers);

/* Cancels every job and drops the results. Returns FALSE, without freeing `workers`, if a job is
 * still running after a short wait. */
gboolean workers_stop(Workers *workers);
