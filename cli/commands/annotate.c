/* dvpnode annotate: sets or removes annotations. */
#include "api/formats.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/edit.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

typedef struct {
    json_t *values; /* Values by key. A JSON null removes the annotation. */
    gboolean overwrites;
} Changes;

static char *overwrite;

/* An object's name never contains an equals sign or ends in a dash. */
static gboolean is_change(const char *word)
{
    return strchr(word, '=') || g_str_has_suffix(word, "-");
}

static int parse_change(const char *word, json_t *values)
{
    g_autofree char *quoted = text_quote(word);
    if (!is_change(word))
        return say_usage("%s is neither KEY=VALUE nor KEY-; name the objects first", quoted);
    if (!g_utf8_validate(word, -1, NULL))
        return say_usage("%s is not UTF-8", quoted);
    const char *equals = strchr(word, '=');
    g_autofree char *key = g_strndup(word, equals ? (gsize)(equals - word) : strlen(word) - 1);
    g_autofree char *cause = format_check("label-key", key);
    if (cause)
        return say_usage("%s", cause);
    g_autoptr(json_t) value = equals ? json_string(equals + 1) : json_null();
    if (json_object_get(values, key) && !json_same(json_object_get(values, key), value))
        return say_usage("%s is given twice; keep one", key);
    json_object_set(values, key, value);
    return EXIT_SUCCESS;
}

static gboolean set_annotations(const Object *object, Edit *edit, gconstpointer data,
                                GError **error)
{
    const Changes *changes = data;
    g_autofree char *label = object_label(object);
    const char *key;
    json_t *value;
    json_object_foreach (changes->overwrites ? NULL : changes->values, key, value) {
        const char *current = object_annotation(object, key), *wanted = json_string_value(value);
        g_autofree char *quoted = current ? text_quote(current) : NULL;
        if (current && wanted && !g_str_equal(current, wanted))
            return fail(error, ERROR_FAILED, "%s already has %s, as %s; add --overwrite", label,
                        key, quoted);
        if (wanted)
            unstructured_set_version(edit->patch, object_version(object));
    }
    json_put(edit->patch, "metadata.annotations", json_incref(changes->values));
    edit->outcome = "annotated";
    return TRUE;
}

static int annotate_objects(const Options *options)
{
    g_autoptr(json_t) values = json_object();
    Changes changes = { values };
    if (!flag_parse_boolean("--overwrite", overwrite, &changes.overwrites))
        return EXIT_USAGE;

    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    int status = EXIT_SUCCESS;
    for (char **word = options->arguments; word && *word && status == EXIT_SUCCESS; word++) {
        if (json_object_size(values) || is_change(*word))
            status = parse_change(*word, values);
        else
            g_ptr_array_add(names, *word);
    }
    if (status != EXIT_SUCCESS)
        return status;
    if (!json_object_size(values))
        return say_usage("give KEY=VALUE to set an annotation, or KEY- to remove one");

    Options target_options = *options;
    target_options.arguments = names->len ? (GStrv)names->pdata : NULL;
    g_autoptr(json_t) targets = json_array();
    status = targets_parse_explicit(&target_options, targets);
    return status == EXIT_SUCCESS ? edit_targets(options, targets, set_annotations, &changes)
                                  : status;
}

static const GOptionEntry flags[] = {
    { "overwrite", 0, 0, G_OPTION_ARG_FILENAME, &overwrite,
      "Replace an existing value; a bare --overwrite means true", "BOOL" },
    { 0 },
};

const Command annotate_command = {
    .name = "annotate",
    .arguments = "(KIND/NAME... | KIND NAME...) (KEY=VALUE | KEY-)...",
    .summary = "Set or remove annotations of objects.\n"
               "In a group, annotations approve steps and control which instances are removed.",
    .examples = "  dvpnode annotate instance/workers-1 dvpnode.io/disruption-approved=true\n"
                "  dvpnode annotate instance/workers-1 dvpnode.io/removal=Never --overwrite\n"
                "  dvpnode annotate instances -l dvpnode.io/group=workers dvpnode.io/removal-\n",
    .flags = "filename namespace all-namespaces selector all dry-run socket",
    .own_flags = flags,
    .run = annotate_objects,
};
