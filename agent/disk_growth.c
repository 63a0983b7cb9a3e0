#include "agent/disk_growth.h"

#include "api/quantity.h"
#include "disks/disk.h"
#include "vm/resize.h"

typedef struct {
    char *path;
    gint64 size_bytes;
    const char *uri;
    char *machine_uid; /* NULL if no guest runs on it. */
} Growth;

static gboolean grow(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Growth *growth = data;
    if (!growth->machine_uid)
        return disk_grow(&(Disk){ growth->path, growth->size_bytes }, error);
    g_autoptr(virConnect) connection = connection_open(growth->uri, error);
    return connection && domain_grow_disk(connection, growth->machine_uid, growth->path,
                                          growth->size_bytes, error);
}

static void growth_free(gpointer data)
{
    Growth *growth = data;
    g_free(growth->path);
    g_free(growth->machine_uid);
    g_free(growth);
}

static const JobType growth_job = { POOL_RESIZE, grow, growth_free };

static json_t *find_user(const Pass *pass)
{
    g_autoptr(GPtrArray) holders =
        relations_sources(pass->agent->relations, pass->task->key, LINK_HOLDS);
    for (guint i = 0; i < holders->len; i++) {
        json_t *holder = store_get(pass->agent->store, holders->pdata[i]);
        if (json_at(holder, "status.run"))
            return holder;
    }
    return NULL;
}

static void put_size(json_t *status, const char *field, gint64 bytes)
{
    g_autofree char *text = quantity_format(bytes);
    json_put_text(status, field, text);
}

static gint64 least_bytes(const json_t *status)
{
    return MAX(quantity_bytes(json_text_at(status, "capacity")),
               quantity_bytes(json_text_at(status, "targetCapacity")));
}

static void take_result(Pass *pass, const Job *finished)
{
    if (finished->error) {
        backoff_fail(&pass->task->backoff, finished->error->message);
        return;
    }
    backoff_reset(&pass->task->backoff);
    put_size(pass->status, "capacity", ((Growth *)finished->data)->size_bytes);
}

void disk_follow_size(Pass *pass, const char *path)
{
    Task *task = pass->task;
    if (task->finished && task->finished->type == &growth_job)
        take_result(pass, task->finished);

    gint64 bytes =
        MAX(quantity_round_up(quantity_bytes(json_text_at(pass->object, DISK_SIZE)), MIB),
            least_bytes(pass->status));
    if (bytes == quantity_bytes(json_text_at(pass->status, "capacity"))) {
        json_put(pass->status, "targetCapacity", NULL);
        condition_remove(pass->status, "Resizing");
        return;
    }

    put_size(pass->status, "targetCapacity", bytes);
    json_t *vm = find_user(pass);
    if ((!vm || json_at(vm, "status.run.confirmed")) && pass_may_act(pass)) {
        Growth *growth = g_new(Growth, 1);
        *growth = (Growth){ g_strdup(path), bytes, pass->agent->config->libvirt_uri,
                            g_strdup(object_uid(vm)) };
        task_start_job(task, &growth_job, growth);
    }

    if (task->backoff.cause)
        pass_report_retry(pass, "Resizing", "ResizeFailed", &task->backoff);
    else
        status_report(pass->status, "Resizing", "Resizing", NULL, "it %s to %s",
                      object_is_paused(pass->object) ? "is paused, or would grow" : "grows",
                      json_text_at(pass->status, "targetCapacity"));
    condition_set_from_summary(pass->status, "Resizing", TRUE);
    /* qemu-img locks the file, so a start has to wait for it. */
    if (task->job && !((Growth *)task->job->data)->machine_uid)
        condition_set_from_summary(pass->status, "Ready", FALSE);
}

void disk_check_size(const json_t *status, const json_t *disk, Problems *problems)
{
    const char *size = json_text_at(disk, DISK_SIZE);
    if (!size)
        return;

    g_autoptr(GError) error = NULL;
    g_autofree char *least = quantity_format(least_bytes(status));
    gint64 bytes = disk_capacity(quantity_bytes(size), 0, &error);
    if (error)
        problems_add(problems, SEVERITY_ERROR, DISK_SIZE, "%s", error->message);
    else if (bytes < least_bytes(status))
        problems_add(problems, SEVERITY_ERROR, DISK_SIZE,
                     "%s is less than the disk's %s, and shrinking would cut its data; keep %s",
                     size, least, least);
}
