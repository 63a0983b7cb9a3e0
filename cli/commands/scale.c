/* dvpnode scale: sets the number of instances in a group. */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/edit.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

enum {
    NOT_GIVEN = -1,
};

typedef struct {
    gint64 wanted;
    gint64 current;
} ReplicaCounts;

static char *replicas, *current_replicas;

/* Parses a decimal count. G_OPTION_ARG_INT would read 010 as octal. */
static gboolean parse_count(const char *flag, const char *text, gint64 *count)
{
    *count = NOT_GIVEN;
    if (!text || g_ascii_string_to_signed(text, 10, 0, G_MAXINT, count, NULL))
        return TRUE;
    say_usage("%s takes a number of instances, such as 0 or 5, not \"%s\"", flag, text);
    return FALSE;
}

static gboolean set_replicas(const Object *group, Edit *edit, gconstpointer data, GError **error)
{
    const ReplicaCounts *counts = data;
    gint64 actual = as_instance_group(group)->spec.replicas;
    g_autofree char *label = object_label(group);
    if (counts->current != NOT_GIVEN && counts->current != actual)
        return fail(error, ERROR_FAILED,
                    "%s was not scaled: its replicas are %" G_GINT64_FORMAT
                    ", and --current-replicas says %" G_GINT64_FORMAT,
                    label, actual, counts->current);
    if (counts->current != NOT_GIVEN)
        unstructured_set_version(edit->patch, object_version(group));
    json_put(edit->patch, "spec.replicas", json_integer(counts->wanted));
    edit->outcome = "scaled";
    return TRUE;
}

static int scale_groups(const Options *options)
{
    ReplicaCounts counts;
    if (!replicas)
        return say_usage("give the number of instances with --replicas");
    if (!parse_count("--replicas", replicas, &counts.wanted) ||
        !parse_count("--current-replicas", current_replicas, &counts.current))
        return EXIT_USAGE;
    g_autoptr(json_t) targets = json_array();
    int status = targets_parse_groups(options, "cannot be scaled", targets);
    return status == EXIT_SUCCESS ? edit_targets(options, targets, set_replicas, &counts) : status;
}

static const GOptionEntry flags[] = {
    { "replicas", 0, 0, G_OPTION_ARG_FILENAME, &replicas, "The desired number of instances",
      "COUNT" },
    { "current-replicas", 0, 0, G_OPTION_ARG_FILENAME, &current_replicas,
      "Scale only if the group currently has this many replicas", "COUNT" },
    { 0 },
};

const Command scale_command = {
    .name = "scale",
    .arguments = "GROUP | group/NAME... | group NAME...",
    .summary = "Set the number of instances in a group.\n"
               "Scaling down deletes instances with their disks; --dry-run lists them.\n"
               "The command does not wait. To wait, run `dvpnode rollout status`.",
    .examples = "  dvpnode scale group/workers --replicas 5\n"
                "  dvpnode scale workers --current-replicas 5 --replicas 3 --dry-run\n",
    .flags = "filename namespace selector all dry-run socket",
    .own_flags = flags,
    .run = scale_groups,
};
