/* reclaimPolicy Retain. The disk's name comes free, as its deleter expects, and its data lives on
 * as another VirtualDisk with the same UID, and so the same file and serial. */
#include "agent/admission.h"
#include "agent/disk.h"
#include "base/clock.h"

#define INFIX "-retained-"

gboolean disk_outlasts_deletion(const Agent *agent, const json_t *disk)
{
    json_t *status = json_at(disk, "status");
    return volume_is_provisioned(status) && !json_at(status, "retained") &&
           json_text_is(store_find(agent->store, KIND_STORAGE_CLASS, NULL,
                                   json_text_at(status, "storageClassName")),
                        "reclaimPolicy", "Retain");
}

/* It has no labels and no owner, so that the old disk's controller does not find it. */
static json_t *new_heir(const Pass *pass)
{
    const char *name = object_name(pass->object), *infix = strstr(name, INFIX);
    g_autofree char *stem =
        g_strdelimit(g_strndup(name, MIN(infix ? (size_t)(infix - name) : 48, 48)), ".", '-');
    json_t *heir = object_new(KIND_DISK, object_namespace(pass->object), "");
    json_put(heir, "metadata.generateName", json_sprintf("%s" INFIX, stem));
    json_put_text(heir, DISK_SIZE, json_text_at(pass->status, "capacity"));
    json_put_text(heir, DISK_CLASS, json_text_at(pass->status, "storageClassName"));
    return heir;
}

gboolean disk_retain(Pass *pass)
{
    if (pass->task->job)
        return FALSE;
    g_autoptr(json_t) heir = new_heir(pass);
    g_autoptr(Problems) problems = problems_new();
    g_autoptr(GError) error = NULL;
    if (!admit_create(pass->agent, heir, problems, &error)) {
        status_report(pass->status, "Terminating", "RetentionFailed", NULL, "%s", error->message);
        return FALSE;
    }

    g_autofree char *now = clock_format(clock_now_s());
    json_t *status = json_deep_copy(pass->status);
    json_put(status, "retained",
             json_pack("{s:s, s:s}", "from", object_name(pass->object), "time", now));
    json_put_text(heir, "metadata.uid", object_uid(pass->object));
    json_put(heir, "status", status);
    store_put(pass->agent->store, heir);
    return TRUE;
}
