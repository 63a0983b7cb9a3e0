#include "cli/common/edit.h"

#include "base/error.h"
#include "cli/common/targets.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"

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

static json_t *try_edit(EditContext *context, json_t *object, GError **error)
{
    g_autoptr(json_t) patch = json_object();
    Edit edit = { patch };
    if (!context->editor(object, &edit, context->data, error))
        return NULL;
    context->outcome = edit.outcome;
    if (!json_object_size(patch))
        return json_incref(object);
    g_autofree char *path = object_path(object);
    g_autofree char *url = g_strconcat(path, context->dry_run ? "?dryRun=All" : "", NULL);
    return client_call(context->client, "PATCH", url, patch, context->problems, error);
}

static json_t *edit_with_retries(EditContext *context, const json_t *first, GError **error)
{
    g_autofree char *path = object_path(first);
    g_autoptr(json_t) object = json_deep_copy(first);
    for (int tries = 1; object; tries++) {
        g_autoptr(GError) cause = NULL;
        json_t *edited = try_edit(context, object, &cause);
        if (edited)
            return edited;
        if (!error_is(cause, ERROR_CONFLICT) || tries == MAX_TRIES) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
        json_decref(object);
        object = client_get(context->client, path, error);
    }
    return NULL;
}

json_t *edit_object(Client *client, const json_t *object, Editor editor, gconstpointer data,
                    GError **error)
{
    return edit_with_retries(&(EditContext){ client, editor, data }, object, error);
}

static void report(const EditContext *context, const json_t *edited)
{
    g_autofree char *label = object_label(edited);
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
    g_autoptr(json_t) objects = json_array();
    int status = targets_fetch(client, options, targets, objects) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (status == EXIT_SUCCESS && !json_array_size(objects)) {
        say("error: no object matches");
        return EXIT_FAILURE;
    }
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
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
