#include "cli/commands/rollout_status.h"

#include "api/status.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/common/await.h"
#include "cli/common/status.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

enum {
    /* Long enough for the agent to restart, without waiting forever on a wrong socket path. */
    FIRST_RESPONSE_TIMEOUT_S = 10,
};

typedef struct {
    const Options *options;
    gint64 deadline_us;
    char *label;
    char *uid;  /* NULL until the group has been seen. */
    char *line; /* The last line printed. */
} GroupWatch;

static void group_watch_clear(GroupWatch *watch)
{
    g_free(watch->label);
    g_free(watch->uid);
    g_free(watch->line);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GroupWatch, group_watch_clear)

static char *describe_summary(const Summary *summary)
{
    return g_strconcat(summary->message ? summary->message : "", summary->tip ? ". " : NULL,
                       summary->tip, NULL);
}

static char *describe_progress(const InstanceGroup *group)
{
    g_autofree char *summary = describe_summary(&group->status.summary);
    return g_strdup_printf("%d up to date, %d ready, %d wanted: %s",
                           (int)group->status.updated_replicas, (int)group->status.ready_replicas,
                           (int)group->spec.replicas, summary);
}

/* Takes ownership of `line`. */
static void print_if_changed(GroupWatch *watch, char *line)
{
    if (g_strcmp0(line, watch->line) != 0)
        print_line("%s: %s", watch->label, line);
    g_free(watch->line);
    watch->line = line;
}

static gboolean check_exists(GroupWatch *watch, const Object *group, GError **error)
{
    if (!watch->uid && !group)
        return fail(error, ERROR_NOT_FOUND, "%s not found", watch->label);
    if (!watch->uid)
        watch->uid = g_strdup(object_uid(group));
    /* The group may have been recreated while the watch was disconnected. */
    if (!text_equal(object_uid(group), watch->uid))
        return fail(error, ERROR_NOT_FOUND, "%s has been deleted", watch->label);
    return !object_is_deleting(group) ||
           fail(error, ERROR_FAILED, "%s is being deleted", watch->label);
}

static gboolean has_ended(const Object *group, gpointer data, GError **error)
{
    GroupWatch *watch = data;
    if (!check_exists(watch, group, error))
        return TRUE;
    if (!status_is_current(watch->options, group, watch->deadline_us, error)) {
        if (!*error && !watch->line)
            print_if_changed(watch, g_strdup("the agent has not yet processed the last edit"));
        return *error != NULL;
    }
    print_if_changed(watch, describe_progress(as_instance_group(group)));
    if (group->status.phase != PHASE_HALTED)
        return condition_is_true(group, "Complete");
    g_autofree char *summary = describe_summary(&group->status.summary);
    return !fail(error, ERROR_FAILED, "%s has halted: %s", watch->label, summary);
}

static gboolean accept_any(const Object *group G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    return TRUE;
}

static gboolean reach_agent(Client *client, const Object *target, GError **error)
{
    gint64 deadline_us = g_get_monotonic_time() + FIRST_RESPONSE_TIMEOUT_S * G_TIME_SPAN_SECOND;
    return await_object(client, target, accept_any, NULL, deadline_us, error);
}

int rollout_status(const Options *options, const json_t *targets, gboolean watches)
{
    /* As in `kubectl rollout status`, a timeout of zero means no limit. */
    gboolean has_limit = options->timeout && !text_matches(options->timeout, "^0(ms|s|m|h)?$");
    gint64 deadline_us = 0;
    if (!options_deadline(has_limit ? options : &(Options){ 0 }, watches ? NO_TIME_LIMIT : "1m",
                          &deadline_us))
        return EXIT_USAGE;

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GPtrArray) groups = NULL;
    if (watches && unstructured_name(json_array_get(targets, 0)))
        groups = object_array_from_json(targets);
    else if (!targets_fetch_objects(client, options, targets, &groups))
        return EXIT_FAILURE;
    if (!groups->len) {
        say("error: no object matches");
        return EXIT_FAILURE;
    }

    int status = EXIT_SUCCESS;
    for (guint i = 0; i < groups->len; i++) {
        const Object *group = groups->pdata[i];
        g_autoptr(GError) error = NULL;
        g_auto(GroupWatch) watch = { options, deadline_us, object_label(group) };
        if (!watches)
            has_ended(group, &watch, &error);
        else if (has_limit || reach_agent(client, group, &error))
            await_object(client, group, has_ended, &watch, deadline_us, &error);
        if (error)
            status = say_failure(error);
    }
    return status;
}
