#include "cli/commands/rollout_status.h"

#include "api/status.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/common/await.h"
#include "cli/common/status.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

enum {
    /* Enough for a restart of the agent. A wrong socket must not be waited for without end. */
    FIRST_ANSWER_S = 10,
};

typedef struct {
    const Options *options;
    gint64 deadline_us;
    char *label;
    char *uid;  /* NULL until the group has been seen. */
    char *line; /* The last that was printed. */
} Following;

static void following_clear(Following *following)
{
    g_free(following->label);
    g_free(following->uid);
    g_free(following->line);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Following, following_clear)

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

/* Takes over `line`. */
static void format(Following *following, char *line)
{
    if (g_strcmp0(line, following->line) != 0)
        print_line("%s: %s", following->label, line);
    g_free(following->line);
    following->line = line;
}

static gboolean check_presence(Following *following, const json_t *group, GError **error)
{
    if (!following->uid && !group)
        return fail(error, ERROR_NOT_FOUND, "%s not found", following->label);
    if (!following->uid)
        following->uid = g_strdup(object_uid(group));
    /* Another of its name may have come while the watch was cut off. */
    if (!json_text_is(group, "metadata.uid", following->uid))
        return fail(error, ERROR_NOT_FOUND, "%s has been deleted", following->label);
    return !object_is_deleting(group) ||
           fail(error, ERROR_FAILED, "%s is being deleted", following->label);
}

static gboolean has_ended(const json_t *group, gpointer data, GError **error)
{
    Following *following = data;
    if (!check_presence(following, group, error))
        return TRUE;
    if (!status_is_current(following->options, group, following->deadline_us, error)) {
        if (!*error && !following->line)
            format(following, g_strdup("the agent has yet to take in the last edit"));
        return *error != NULL;
    }
    format(following, describe_progress(group));
    if (!json_text_is(group, "status.phase", "Halted"))
        return condition_is_true(json_at(group, "status"), "Complete");
    g_autofree char *summary = describe_summary(group);
    return !fail(error, ERROR_FAILED, "%s has halted: %s", following->label, summary);
}

static gboolean is_answered(const json_t *group G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED,
                            GError **error G_GNUC_UNUSED)
{
    return TRUE;
}

static gboolean reach_agent(Client *client, const json_t *target, GError **error)
{
    gint64 deadline_us = g_get_monotonic_time() + FIRST_ANSWER_S * G_TIME_SPAN_SECOND;
    return await_object(client, target, is_answered, NULL, deadline_us, error);
}

int rollout_status(const Options *options, const json_t *targets, gboolean watches)
{
    /* For this verb, kubectl takes a time-out of zero for none. */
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
        g_auto(Following) following = { options, deadline_us, object_label(group) };
        if (!watches)
            has_ended(group, &following, &error);
        else if (has_limit || reach_agent(client, group, &error))
            await_object(client, group, has_ended, &following, deadline_us, &error);
        if (error)
            status = say_failure(error);
    }
    return status;
}
