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

static char *describe_summary(const json_t *group)
{
    const char *message = json_text_at(group, "status.summary.message");
    const char *tip = json_text_at(group, "status.summary.tip");
    return g_strconcat(message ? message : "", tip ? ". " : NULL, tip, NULL);
}

static char *describe_progress(const json_t *group)
{
    g_autofree char *summary = describe_summary(group);
    return g_strdup_printf("%d up to date, %d ready, %d wanted: %s",
                           (int)json_integer_at(group, "status.updatedReplicas"),
                           (int)json_integer_at(group, "status.readyReplicas"),
                           (int)json_integer_at(group, "spec.replicas"), summary);
}

/* Takes ownership of `line`. */
static void print_if_changed(GroupWatch *watch, char *line)
{
    if (g_strcmp0(line, watch->line) != 0)
        print_line("%s: %s", watch->label, line);
    g_free(watch->line);
    watch->line = line;
}

static gboolean check_exists(GroupWatch *watch, const json_t *group, GError **error)
{
    if (!watch->uid && !group)
        return fail(error, ERROR_NOT_FOUND, "%s not found", watch->label);
    if (!watch->uid)
        watch->uid = g_strdup(object_uid(group));
    /* The group may have been recreated while the watch was disconnected. */
    if (!json_text_is(group, "metadata.uid", watch->uid))
        return fail(error, ERROR_NOT_FOUND, "%s has been deleted", watch->label);
    return !object_is_deleting(group) ||
           fail(error, ERROR_FAILED, "%s is being deleted", watch->label);
}

static gboolean has_ended(const json_t *group, gpointer data, GError **error)
{
    GroupWatch *watch = data;
    if (!check_exists(watch, group, error))
        return TRUE;
    if (!status_is_current(watch->options, group, watch->deadline_us, error)) {
        if (!*error && !watch->line)
            print_if_changed(watch, g_strdup("the agent has not yet processed the last edit"));
        return *error != NULL;
    }
    print_if_changed(watch, describe_progress(group));
    if (!json_text_is(group, "status.phase", "Halted"))
        return condition_is_true(json_at(group, "status"), "Complete");
    g_autofree char *summary = describe_summary(group);
    return !fail(error, ERROR_FAILED, "%s has halted: %s", watch->label, summary);
}

static gboolean accept_any(const json_t *group G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    return TRUE;
}

static gboolean reach_agent(Client *client, const json_t *target, GError **error)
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
    g_autoptr(json_t) groups = json_array();
    if (watches && object_name(json_array_get(targets, 0)))
        json_array_extend(groups, (json_t *)targets);
    else if (!targets_fetch(client, options, targets, groups))
        return EXIT_FAILURE;
    if (!json_array_size(groups)) {
        say("error: no object matches");
        return EXIT_FAILURE;
    }

    int status = EXIT_SUCCESS;
    size_t i;
    json_t *group;
    json_array_foreach (groups, i, group) {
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
