#include "cli/common/edit.h"

#include "base/error.h"
#include "cli/common/targets.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"

enum {
    /* Each change of the status is a new version too. */
    MAX_TRIES = 50,
};

typedef struct {
    Client *client;
    Editor editor;
    gconstpointer data;
    gboolean dry_run;
    Problems *problems;
    const char *outcome;
} Editing;

static json_t *try_edit(Editing *editing, json_t *object, GError **error)
{
    g_autoptr(json_t) patch = json_object();
    Edit edit = { patch };
    if (!editing->editor(object, &edit, editing->data, error))
        return NULL;
    editing->outcome = edit.outcome;
    if (!json_object_size(patch))
        return json_incref(object);
    g_autofree char *path = object_path(object);
    g_autofree char *url = g_strconcat(path, editing->dry_run ? "?dryRun=All" : "", NULL);
    return client_call(editing->client, "PATCH", url, patch, editing->problems, error);
}

static json_t *keep_trying(Editing *editing, const json_t *first, GError **error)
{
    g_autofree char *path = object_path(first);
    g_autoptr(json_t) object = json_deep_copy(first);
    for (int tries = 1; object; tries++) {
        g_autoptr(GError) cause = NULL;
        json_t *edited = try_edit(editing, object, &cause);
        if (edited)
            return edited;
        if (!error_is(cause, ERROR_CONFLICT) || tries == MAX_TRIES) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
        json_decref(object);
        object = client_get(editing->client, path, error);
    }
    return NULL;
}

json_t *edit_object(Client *client, const json_t *object, Editor editor, gconstpointer data,
                    GError **error)
{
    return keep_trying(&(Editing){ client, editor, data }, object, error);
}

static void report(const Editing *editing, const json_t *edited)
{
    g_autofree char *label = object_label(edited);
    for (guint i = 0; i < editing->problems->items->len; i++) {
        const Problem *problem = editing->problems->items->pdata[i];
        say("warning: %s: %s: %s", label, problem->field, problem->message);
    }
    print_line("%s %s%s", label, editing->outcome, editing->dry_run ? " (dry run)" : "");
    output_print_forecast(edited);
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
        Editing editing = { client, editor, data, options->dry_run, problems };
        g_autoptr(json_t) edited = keep_trying(&editing, object, &error);
        if (edited)
            report(&editing, edited);
        else
            status = say_failure(error);
        if (error_is(error, ERROR_UNREACHABLE))
            break;
    }
    return status;
}
