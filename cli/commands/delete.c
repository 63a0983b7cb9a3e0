/* dvpnode delete: deletes objects, and waits until they are gone. */
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/await.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

typedef struct {
    const Object *deleted;
    gboolean explained;
} DeletionWait;

static gboolean is_gone(const Object *object, gpointer data, GError **error G_GNUC_UNUSED)
{
    DeletionWait *deletion = data;
    if (!object || !text_equal(object_uid(object), object_uid(deletion->deleted)))
        return TRUE;
    if (!deletion->explained && object->status.phase == PHASE_TERMINATING &&
        object->status.summary.tip) {
        g_autofree char *label = object_label(object);
        say("%s: %s", label, object->status.summary.message);
        deletion->explained = TRUE;
    }
    return FALSE;
}

static void add_kind(GPtrArray *ordered, const GPtrArray *objects, KindId kind)
{
    for (guint i = 0; i < objects->len; i++)
        if (object_kind(objects->pdata[i])->id == kind)
            g_ptr_array_add(ordered, objects->pdata[i]);
}

/* Puts each object before the objects it uses, so that no deletion is reported as blocked by an
 * object that is deleted too. Groups come first, or they would replace their instances. */
static GPtrArray *order_for_deletion(const GPtrArray *objects)
{
    GPtrArray *ordered = g_ptr_array_new();
    add_kind(ordered, objects, KIND_INSTANCE_GROUP);
    for (KindId step = 1; step <= KIND_COUNT; step++)
        if (step != KIND_INSTANCE_GROUP)
            add_kind(ordered, objects, step % KIND_COUNT);
    return ordered;
}

static gboolean request_deletion(Client *client, const Options *options, const Object *object,
                                 GError **error)
{
    g_autofree char *path = object_path(object);
    g_autoptr(json_t) body = json_pack("{s:{s:s}}", "preconditions", "uid", object_uid(object));
    /* Without the flag, the object's finalizers decide. */
    if (options->cascade)
        json_put(body, "propagationPolicy",
                 json_sprintf("%c%s", g_ascii_toupper(*options->cascade), options->cascade + 1));
    if (options->dry_run)
        json_put(body, "dryRun", json_pack("[s]", "All"));
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) response = client_call(client, "DELETE", path, body, NULL, &cause);
    /* The object may have been deleted with its owner since it was listed. */
    if (response || error_is(cause, ERROR_NOT_FOUND))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

/* A dry run keeps the instance, so the agent would refuse to delete the instance's disks. */
static gboolean is_deleted_with_instance(const Object *object, const GPtrArray *requested)
{
    for (guint i = 0; i < requested->len; i++) {
        const Object *other = requested->pdata[i];
        if (other->kind->id == KIND_INSTANCE && object_is_owned_by(object, other))
            return object->kind->id == KIND_DISK;
    }
    return FALSE;
}

static int delete_all(Client *client, const Options *options, const GPtrArray *objects,
                      gboolean waits, gint64 deadline_us)
{
    g_autoptr(GPtrArray) requested = g_ptr_array_new();
    int status = EXIT_SUCCESS;
    for (guint i = 0; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        g_autoptr(GError) error = NULL;
        if ((options->dry_run && is_deleted_with_instance(object, requested)) ||
            request_deletion(client, options, object, &error))
            g_ptr_array_add(requested, objects->pdata[i]);
        else
            status = say_failure(error);
    }
    for (guint i = 0; i < requested->len; i++) {
        const Object *object = requested->pdata[i];
        g_autoptr(GError) error = NULL;
        g_autofree char *label = object_label(object);
        if (!waits ||
            await_object(client, object, is_gone, &(DeletionWait){ object }, deadline_us, &error))
            print_line("%s deleted%s", label, options->dry_run ? " (dry run)" : "");
        else
            status = say_failure(error);
    }
    return status;
}

static int run_delete(const Options *options)
{
    static const char *const cascades[] = { "background", "foreground", "orphan", NULL };
    gint64 deadline_us = 0;
    gboolean waits = TRUE;
    if (options->cascade && text_index(cascades, options->cascade) < 0)
        return say_usage("--cascade takes background, foreground or orphan");
    if (!options_wait(options, &waits) || !options_deadline(options, "168h", &deadline_us))
        return EXIT_USAGE;
    g_autoptr(json_t) targets = json_array();
    int status = targets_parse_explicit(options, targets);
    if (status != EXIT_SUCCESS)
        return status;

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GPtrArray) objects = NULL;
    gboolean fetched = targets_fetch_objects(client, options, targets, &objects);
    if (fetched && !objects->len && !options->ignore_not_found)
        say("Nothing found.");
    g_autoptr(GPtrArray) ordered = order_for_deletion(objects);
    status = delete_all(client, options, ordered, waits && !options->dry_run, deadline_us);
    return fetched ? status : EXIT_FAILURE;
}

const Command delete_command = {
    .name = "delete",
    .arguments = "KIND/NAME... | KIND NAME...",
    .summary = "Delete objects, and wait until they are gone.\n"
               "Deleting an instance also deletes its VM and all of its disks.\n"
               "A disk cannot be deleted while an instance uses it.\n"
               "Deleting a group deletes its instances; --cascade=orphan leaves them running.\n"
               "An object that is in use is deleted once the objects that use it are gone.",
    .examples = "  dvpnode delete instance/worker-1\n"
                "  dvpnode delete -f worker.yaml --wait=false\n",
    .flags = "filename namespace all-namespaces selector all wait timeout cascade dry-run "
             "ignore-not-found socket",
    .run = run_delete,
};
