/* dvpnode wait: waits until objects meet a condition, exist or are deleted. */
#include "api/status.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/await.h"
#include "cli/common/status.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

typedef struct {
    GStrv words; /* The value of --for, split at its equals signs. */
    const char *label;
    const Options *options;
    gint64 deadline_us;
} WaitCondition;

static gboolean has_value(const json_t *object, const char *expression, const char *expected)
{
    g_autofree char *path = g_strndup(expression + 2, strlen(expression) - 3);
    json_t *value = json_at(object, path);
    g_autofree char *text = value ? json_print(value) : NULL;
    if (!expected)
        return value != NULL;
    return g_strcmp0(json_is_string(value) ? json_string_value(value) : text, expected) == 0;
}

static gboolean is_met(const Object *object, gpointer data, GError **error)
{
    const WaitCondition *condition = data;
    if (g_str_equal(condition->words[0], "delete"))
        return !object;
    if (g_str_equal(condition->words[0], "create"))
        return object != NULL;
    if (!object)
        return !fail(error, ERROR_NOT_FOUND, "%s not found", condition->label);

    /* Ignore a status that predates the object's last edit. */
    g_autoptr(json_t) json = object_to_json(object);
    if (json_at(json, "status") &&
        !status_is_current(condition->options, object, condition->deadline_us, error))
        return *error != NULL;
    if (g_str_equal(condition->words[0], "jsonpath"))
        return has_value(json, condition->words[1], condition->words[2]);
    const char *actual =
        condition_status_name(OR_EMPTY(condition_find(object, condition->words[1]))->status);
    return actual &&
           g_ascii_strcasecmp(actual, condition->words[2] ? condition->words[2] : "True") == 0;
}

static int wait_for_all(Client *client, const Options *options, const GPtrArray *targets,
                        gint64 deadline_us)
{
    g_auto(GStrv) words = g_strsplit(options->condition, "=", 3);
    int status = EXIT_SUCCESS;
    for (guint i = 0; i < targets->len; i++) {
        const Object *target = targets->pdata[i];
        g_autoptr(GError) error = NULL;
        g_autofree char *label = object_label(target);
        WaitCondition condition = { words, label, options, deadline_us };
        if (await_object(client, target, is_met, &condition, deadline_us, &error))
            print_line("%s condition met", label);
        else
            status = say_failure(error);
    }
    return status;
}

static int run_wait(const Options *options)
{
    gint64 deadline_us = 0;
    if (!options->condition ||
        !text_matches(options->condition, "^(delete|create|condition=\\w+(=(?i:true|false))?|"
                                          "jsonpath=\\{(\\.\\w+)+\\}(=.*)?)$"))
        return say_usage("--for takes condition=Ready, condition=TYPE=False, "
                         "jsonpath={.status.phase}=VALUE, create or delete");
    if (!options_deadline(options, "30s", &deadline_us))
        return EXIT_USAGE;
    g_autoptr(json_t) targets = json_array();
    int status = targets_parse_explicit(options, targets);
    if (status != EXIT_SUCCESS)
        return status;

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GPtrArray) selected = NULL;
    if (unstructured_name(json_array_get(targets, 0)))
        selected = object_array_from_json(targets);
    else if (!targets_fetch_objects(client, options, targets, &selected))
        return EXIT_FAILURE;
    if (selected->len || g_str_equal(options->condition, "delete"))
        return wait_for_all(client, options, selected, deadline_us);
    say("error: no object matches");
    return EXIT_FAILURE;
}

const Command wait_command = {
    .name = "wait",
    .arguments = "KIND/NAME... | KIND NAME...",
    .summary = "Wait until objects meet a condition, or are gone.\n"
               "The command waits for up to 30s, or for the time given by --timeout.",
    .examples = "  dvpnode wait --for=condition=Ready --timeout=5m instance/worker-1\n"
                "  dvpnode wait --for=delete vm --all\n",
    .flags = "for timeout filename namespace all-namespaces selector all socket",
    .run = run_wait,
};
