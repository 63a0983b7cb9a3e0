/* dvpnode rollout: follows, pauses or resumes the rollout of a group. */
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/rollout_status.h"
#include "cli/common/edit.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

#define MISSING_ACTION_MESSAGE "begin with status, pause or resume"

static char *watch;

static gboolean set_paused(const Object *group, Edit *edit, gconstpointer data,
                           GError **error G_GNUC_UNUSED)
{
    gboolean pauses = *(const gboolean *)data;
    if (as_instance_group(group)->spec.rollout.paused == pauses) {
        edit->outcome = pauses ? "is already paused" : "is not paused";
    } else {
        json_put(edit->patch, "spec.rollout.paused", pauses ? json_true() : json_null());
        edit->outcome = pauses ? "paused" : "resumed";
    }
    g_autofree char *arguments = object_arguments(group);
    if (!pauses && object_is_paused(group))
        say("warning: an annotation still pauses the whole group. To remove it: dvpnode annotate "
            "%s " PAUSED_ANNOTATION "-",
            arguments);
    return TRUE;
}

static int run_action(const Options *options)
{
    if (!options->arguments)
        return say_usage(MISSING_ACTION_MESSAGE);
    const char *action = options->arguments[0];
    gboolean is_status = g_str_equal(action, "status"), pauses = g_str_equal(action, "pause");
    gboolean watches = TRUE;
    if (g_str_equal(action, "undo"))
        return say_usage("a group keeps no history; to roll back, revert its class or template");
    if (!text_matches(action, "^(status|pause|resume)$"))
        return say_usage(MISSING_ACTION_MESSAGE);
    if (is_status ? options->dry_run : watch || options->timeout)
        return say_usage(is_status ? "--dry-run is for pause and resume"
                                   : "--watch and --timeout are for status");
    if (!flag_parse_boolean("--watch", watch, &watches))
        return EXIT_USAGE;

    Options target_options = *options;
    target_options.arguments = options->arguments[1] ? options->arguments + 1 : NULL;
    g_autoptr(json_t) targets = json_array();
    int status = targets_parse_groups(&target_options, "has no rollout", targets);
    if (status != EXIT_SUCCESS)
        return status;
    return is_status ? rollout_status(options, targets, watches)
                     : edit_targets(options, targets, set_paused, &pauses);
}

static const GOptionEntry flags[] = {
    { "watch", 'w', 0, G_OPTION_ARG_FILENAME, &watch,
      "If false, print the status once, and fail only if the rollout has halted", "BOOL" },
    { 0 },
};

const Command rollout_command = {
    .name = "rollout",
    .arguments = "(status | pause | resume) (GROUP | group/NAME... | group NAME...)",
    .summary = "Follow, pause or resume the rollout of a group.\n"
               "`status` prints each change until the rollout or scaling is complete.\n"
               "It fails if the rollout halts, the group is deleted, or --timeout expires.\n"
               "While a rollout is paused, scaling and restarts for repair continue.",
    .examples = "  dvpnode rollout status group/workers --timeout 30m\n"
                "  dvpnode rollout pause workers\n"
                "  dvpnode rollout resume workers\n",
    .flags = "filename namespace selector all timeout dry-run socket",
    .own_flags = flags,
    .run = run_action,
};
