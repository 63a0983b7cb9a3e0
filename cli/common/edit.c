#include "cli/common/edit.h"

#include "base/error.h"
#include "cli/common/targets.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "client/objects.h"

enum {
    /* Conflicts are common, since every status update changes the resourceVersion. */
    MAX_TRIES = 50,
};

typedef struct {
    Client *client;
    Editor editor;
    gconstpointer data;
    gboolean dry_run;
    Problems *problems;
    const char *outcome;
} EditContext;

static json_t *try_edit(EditContext *context, const Object *object, GError **error)
{
    g_autoptr(json_t) patch = json_object();
    Edit edit = { patch };
    if (!context->editor(object, &edit, context->data, error))
        return NULL;
    context->outcome = edit.outcome;
    if (!json_object_size(patch))
        return object_to_json(object);
    g_autofree char *path = object_path(object);
    g_autofree char *url = g_strconcat(path, context->dry_run ? "?dryRun=All" : "", NULL);
    return client_call(context->client, "PATCH", url, patch, context->problems, error);
}

static json_t *edit_with_retries(EditContext *context, AnyObject first, GError **error)
{
    g_autoptr(Object) object = object_ref(first);
    for (int tries = 1; object; tries++) {
        g_autoptr(GError) cause = NULL;
        json_t *edited = try_edit(context, object, &cause);
        if (edited)
            return edited;
        if (!error_is(cause, ERROR_CONFLICT) || tries == MAX_TRIES) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
        object_unref(object);
        object = client_get_object(context->client, object_kind(first)->id, object_namespace(first),
                                   object_name(first), error);
    }
    return NULL;
}

Object *edit_object(Client *client, AnyObject object, Editor editor, gconstpointer data,
                    GError **error)
{
    g_autoptr(json_t) edited =
        edit_with_retries(&(EditContext){ client, editor, data }, object, error);
    return object_from_json(edited);
}

static void report(const EditContext *context, const json_t *edited)
{
    g_autofree char *label = unstructured_label(edited);
    for (guint i = 0; i < context->problems->items->len; i++) {
        const Problem *problem = context->problems->items->pdata[i];
        say("warning: %s: %s: %s", label, problem->field, problem->message);
    }
    print_line("%s %s%s", label, context->outcome, context->dry_run ? " (dry run)" : "");
    output_print_effects(edited);
}

int edit_targets(const Options *options, const json_t *targets, Editor editor, gconstpointer data)
{
    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GPtrArray) objects = NULL;
    int status =
        targets_fetch_objects(client, options, targets, &objects) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (status == EXIT_SUCCESS && !objects->len) {
        say("error: no object matches");
        return EXIT_FAILURE;
    }
    for (guint i = 0; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        g_autoptr(GError) error = NULL;
        g_autoptr(Problems) problems = problems_new();
        EditContext context = { client, editor, data, options->dry_run, problems };
        g_autoptr(json_t) edited = edit_with_retries(&context, object, &error);
        if (edited)
            report(&context, edited);
        else
            status = say_failure(error);
        if (error_is(error, ERROR_UNREACHABLE))
            break;
    }
    return status;
}
