/* dvpnode delete: deletes objects, and waits until they are gone. */
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/await.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

typedef struct {
    const json_t *deleted;
    gboolean explained;
} DeletionWait;

static gboolean is_gone(const json_t *object, gpointer data, GError **error G_GNUC_UNUSED)
{
    DeletionWait *deletion = data;
    if (!json_same_at(object, deletion->deleted, "metadata.uid"))
        return TRUE;
    if (!deletion->explained && json_text_is(object, "status.phase", "Terminating") &&
        json_at(object, "status.summary.tip")) {
        g_autofree char *label = object_label(object);
        say("%s: %s", label, json_text_at(object, "status.summary.message"));
        deletion->explained = TRUE;
    }
    return FALSE;
}

static void add_kind(json_t *ordered, const json_t *objects, KindId kind)
{
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object)
        if (object_kind(object)->id == kind)
            json_array_append(ordered, object);
}

/* Puts each object before the objects it uses, so that no deletion is reported as blocked by an
 * object that is deleted too. Groups come first, or they would replace their instances. */
static json_t *order_for_deletion(const json_t *objects)
{
    json_t *ordered = json_array();
    add_kind(ordered, objects, KIND_INSTANCE_GROUP);
    for (KindId step = 1; step <= KIND_COUNT; step++)
        if (step != KIND_INSTANCE_GROUP)
            add_kind(ordered, objects, step % KIND_COUNT);
    return ordered;
}

static gboolean request_deletion(Client *client, const Options *options, const json_t *object,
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
static gboolean is_deleted_with_instance(const json_t *object, const json_t *requested)
{
    size_t i;
    json_t *other;
    json_array_foreach (requested, i, other)
        if (object_kind(other)->id == KIND_INSTANCE && object_is_owned_by(object, other))
            return object_kind(object)->id == KIND_DISK;
    return FALSE;
}

static int delete_all(Client *client, const Options *options, const json_t *objects, gboolean waits,
                      gint64 deadline_us)
{
    g_autoptr(json_t) requested = json_array();
    int status = EXIT_SUCCESS;
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
        g_autoptr(GError) error = NULL;
        if ((options->dry_run && is_deleted_with_instance(object, requested)) ||
            request_deletion(client, options, object, &error))
            json_array_append(requested, object);
        else
            status = say_failure(error);
    }
    json_array_foreach (requested, i, object) {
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
    g_autoptr(json_t) objects = json_array();
    gboolean fetched = targets_fetch(client, options, targets, objects);
    if (fetched && !json_array_size(objects) && !options->ignore_not_found)
        say("Nothing found.");
    g_autoptr(json_t) ordered = order_for_deletion(objects);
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
               "An object that others use stays until they are gone.",
    .examples = "  dvpnode delete instance/worker-1\n"
                "  dvpnode delete -f worker.yaml --wait=false\n",
    .flags = "filename namespace all-namespaces selector all wait timeout cascade dry-run "
             "ignore-not-found socket",
    .run = run_delete,
};
