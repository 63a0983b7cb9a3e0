#include "model/annotations.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/cluster_metadata.h"
#include "model/membership.h"
#include "model/sizing.h"

#define DOMAIN "dvpnode.io"
#define PREFIX DOMAIN "/"
#define ON(kind) (1U << (kind))

enum {
    ON_ANY = ON(KIND_COUNT) - 1,
    ON_VM_OR_CLASS = ON(KIND_VM) | ON(KIND_VM_CLASS),
    MAX_PREFIX_TYPOS = 2,
};

// clang-format off
static const AnnotationValues boolean = { "^(?i:true|false)$", "true or false", (const char *const[]){ "true", "false", NULL } };
static const AnnotationValues true_only = { "^(?i:true)$", "true" };
static const AnnotationValues removal = { "^(First|Never)$", "First (to pick the instance) or Never (to protect it)", (const char *const[]){ "First", "Never", NULL } };
static const AnnotationValues page_size = { "^(2Mi|1Gi|(?i:false))$", "2Mi, 1Gi or false", (const char *const[]){ "2Mi", "1Gi", "false", NULL } };
/* Any cause triggers a repair, so words that mean "healthy" are rejected. */
static const AnnotationValues cause = { "", "the cause, or false for a healthy node", NULL, "^ *(?i:|0|no|none|null|off|ok|healthy) *$" };
static const AnnotationValues timestamp = { "^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}([.][0-9]{1,9})?(Z|[-+][0-9]{2}:[0-9]{2})$", "an RFC 3339 time, such as 2030-01-31T12:00:00Z" };
static const AnnotationValues boot_id = { "^" UID_PATTERN "$", "the boot id that dvpnode sets, as in dvpnode shutdown" };
static const AnnotationValues digest = { "^[0-9a-f]{64}$", "the digest that the group sets" };
static const AnnotationValues key_lists = { "(?s)^[{].*[}]$", "the JSON object that dvpnode sets" };
static const AnnotationValues any_text = { "", "text" };

const Annotation known_annotations[] = {
    { PAUSED_ANNOTATION,        &boolean,   ON_ANY & ~ON(KIND_HOST), ROLE_CONTROL },
    { DEDICATED_ANNOTATION,     &boolean,   ON_VM_OR_CLASS,          ROLE_SIZING },
    { HUGEPAGES_ANNOTATION,     &page_size, ON_VM_OR_CLASS,          ROLE_SIZING },
    { REMOVAL_ANNOTATION,       &removal,   ON(KIND_INSTANCE),       ROLE_CONTROL | ROLE_FOR_GROUP },
    { APPROVED_ANNOTATION,      &boolean,   ON(KIND_INSTANCE),       ROLE_CONTROL | ROLE_FOR_GROUP },
    { DRAINED_ANNOTATION,       &boolean,   ON(KIND_INSTANCE),       ROLE_CONTROL | ROLE_FOR_GROUP },
    { UNHEALTHY_ANNOTATION,     &cause,     ON(KIND_INSTANCE),       ROLE_FOR_GROUP },
    { DRAIN_ANNOTATION,         &timestamp, ON(KIND_INSTANCE),       ROLE_CONTROL },
    { UPDATE_ANNOTATION,        &digest,    ON(KIND_INSTANCE),       ROLE_CONTROL },
    { RESTART_ANNOTATION,       &any_text,  ON(KIND_INSTANCE) },
    { TEMPLATE_ANNOTATION,      &digest,    ON(KIND_INSTANCE) },
    { TEMPLATE_KEYS_ANNOTATION, &key_lists, ON(KIND_INSTANCE) },
    { PREFIX "staged",          &true_only, ON(KIND_INSTANCE) },
    { PREFIX "fenced",          &true_only, ON(KIND_INSTANCE),       ROLE_CONTROL },
    { DISCARD_ANNOTATION,       &boolean,   ON(KIND_DISK),           ROLE_CONTROL },
    { RETAINED_UNTIL_ANNOTATION, &timestamp, ON(KIND_DISK),          ROLE_CONTROL },
    { PREFIX "shutdown",        &boot_id,   ON(KIND_HOST),           ROLE_CONTROL },
    { CLUSTER_CHECKED_ANNOTATION, &boot_id,   ON(KIND_HOST),           ROLE_CONTROL },
    { PREFIX "applied-keys",    &key_lists, ON_ANY },
    { PREFIX "copied-keys",     &key_lists, ON_ANY },
};
// clang-format on

const size_t annotation_count = G_N_ELEMENTS(known_annotations);

/* The paths of one pair of annotation and label maps, and the kind that they are applied to. */
typedef struct {
    const char *annotations, *labels;
    KindId kind;
} MetadataPaths;

enum {
    MAX_METADATA_PATHS = 2,
};

static size_t list_metadata_paths(const json_t *object,
                                  MetadataPaths paths[static MAX_METADATA_PATHS])
{
    KindId kind = unstructured_kind(object)->id;
    size_t count = 0;
    paths[count++] = (MetadataPaths){ "metadata.annotations", "metadata.labels", kind };
    if (kind == KIND_INSTANCE_CLASS)
        paths[count++] = (MetadataPaths){ "spec.virtualMachine.additionalAnnotations",
                                          "spec.virtualMachine.additionalLabels", KIND_VM };
    else if (kind == KIND_INSTANCE_GROUP)
        paths[count++] = (MetadataPaths){ "spec.template.metadata.annotations",
                                          "spec.template.metadata.labels", KIND_INSTANCE };
    return count;
}

static const Annotation *find_annotation(const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_annotations); i++)
        if (g_str_equal(known_annotations[i].key, key))
            return &known_annotations[i];
    return NULL;
}

gboolean annotation_is_control(const char *key)
{
    const Annotation *known = find_annotation(key);
    return known && known->roles & ROLE_CONTROL;
}

/* Fills `names` with the unprefixed keys that apply to these kinds, NULL-terminated. */
static void list_names(unsigned kind_mask,
                       const char *names[static G_N_ELEMENTS(known_annotations) + 1])
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_annotations); i++)
        if (known_annotations[i].kinds & kind_mask)
            *names++ = known_annotations[i].key + strlen(PREFIX);
    *names = NULL;
}

/* Returns the unprefixed name of the annotation that `key` is a misspelling of, or NULL. The typo
 * may be in the prefix too. */
static const char *nearest_name(const char *key)
{
    const char *separator = strchr(key, '/') ? strrchr(key, '/') : strrchr(key, '.');
    if (!separator)
        return NULL;
    g_autofree char *prefix = g_ascii_strdown(key, separator - key);
    g_autofree char *with_slash = g_strconcat(prefix, "/", NULL);
    if (!text_matches(with_slash, OWN_KEY_PATTERN) &&
        text_distance(prefix, DOMAIN) > MAX_PREFIX_TYPOS)
        return NULL;
    const char *names[G_N_ELEMENTS(known_annotations) + 1];
    list_names(ON_ANY, names);
    g_autofree char *name = g_ascii_strdown(separator + 1, -1);
    return text_nearest(name, names);
}

/* Returns NULL for a third-party key. */
static char *describe_unknown_key(const char *key, KindId kind)
{
    const char *nearest = nearest_name(key);
    if (nearest)
        return g_strdup_printf("unknown annotation; did you mean " PREFIX "%s?", nearest);
    if (g_ascii_strncasecmp(key, PREFIX, strlen(PREFIX)) != 0)
        return NULL;
    const char *names[G_N_ELEMENTS(known_annotations) + 1];
    list_names(ON(kind), names);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    return g_strdup_printf("unknown annotation; under " PREFIX " a %s takes %s. Give an annotation "
                           "of your own another prefix",
                           kinds[kind].name, all);
}

static char *describe_wrong_kind(const Annotation *known, KindId kind)
{
    const char *valid_targets =
        known->kinds == ON_VM_OR_CLASS
            ? "a VirtualMachine, a VirtualMachineClass, or a DVPInstanceClass's "
              "spec.virtualMachine.additionalAnnotations"
            : "each object that it is meant for";
    g_autofree char *only = NULL;
    for (KindId each = 0; each < KIND_COUNT; each++)
        if (known->kinds == ON(each))
            valid_targets = only = g_strconcat("a ", kinds[each].name, NULL);
    return g_strdup_printf("has no effect on a %s; set it on %s", kinds[kind].name, valid_targets);
}

static char *describe_wrong_value(const AnnotationValues *values, const char *value)
{
    if (text_matches(value, values->pattern) &&
        !(values->exceptions && text_matches(value, values->exceptions)) &&
        (values != &timestamp || clock_parse(value) > 0))
        return NULL;
    g_autofree char *quoted = text_quote(value);
    const char *nearest = values->choices ? text_nearest(value, values->choices) : NULL;
    return nearest ? g_strdup_printf("must be %s, not %s; did you mean %s?", values->expected,
                                     quoted, nearest)
                   : g_strdup_printf("must be %s, not %s", values->expected, quoted);
}

static char *check_annotation(const char *key, const char *value, KindId kind)
{
    const Annotation *known = find_annotation(key);
    if (!known)
        return describe_unknown_key(key, kind);
    if (!(known->kinds & ON(kind)))
        return describe_wrong_kind(known, kind);
    return known->roles & ROLE_SIZING ? NULL : describe_wrong_value(known->values, value);
}

static char *check_label(const char *key)
{
    if (find_annotation(key))
        return g_strdup("has no effect as a label; set it as an annotation");
    const char *nearest = nearest_name(key);
    return nearest
               ? g_strdup_printf(
                     "has no effect as a label; did you mean the annotation " PREFIX "%s?", nearest)
               : NULL;
}

static void add_problem(Problems *problems, Severity severity, const char *path, const char *key,
                        const char *message)
{
    if (!message)
        return;
    g_autofree char *printable = text_printable(key, "");
    g_autofree char *field = g_strconcat(path, ".", printable, NULL);
    problems_add(problems, severity, field, "%s", message);
}

static Severity severity_of(const json_t *before, const char *path, const char *key,
                            const json_t *value)
{
    return json_same(json_object_get(json_at(before, path), key), value) ? SEVERITY_WARNING
                                                                         : SEVERITY_ERROR;
}

static void check_metadata(const json_t *before, const json_t *object, MetadataPaths paths,
                           Problems *problems)
{
    const char *key;
    json_t *value;
    json_object_foreach (json_at(object, paths.annotations), key, value) {
        g_autofree char *message = json_is_string(value)
                                       ? check_annotation(key, json_string_value(value), paths.kind)
                                       : NULL;
        add_problem(problems, severity_of(before, paths.annotations, key, value), paths.annotations,
                    key, message);
    }
    json_object_foreach (json_at(object, paths.labels), key, value) {
        g_autofree char *message = check_label(key);
        add_problem(problems, severity_of(before, paths.labels, key, value), paths.labels, key,
                    message);
    }
}

/* Warns about group-only annotations outside a group. This is not an error, because a manifest need
 * not name the group that owns its instance. */
static void check_membership(const json_t *json, Problems *problems)
{
    g_autoptr(Object) instance = object_from_json(json);
    for (size_t i = 0; !membership_owner(instance) && i < G_N_ELEMENTS(known_annotations); i++)
        if (known_annotations[i].roles & ROLE_FOR_GROUP &&
            object_annotation(instance, known_annotations[i].key))
            add_problem(
                problems, SEVERITY_WARNING, "metadata.annotations", known_annotations[i].key,
                "has an effect only in a group; " PAUSED_ANNOTATION " protects any instance");
}

void annotations_check(const json_t *before, const json_t *object, Problems *problems)
{
    /* An object copied from a cluster gets only warnings: the cluster's admission policy checks
     * edits, and the object may predate that policy. */
    const json_t *accepted =
        json_object_get(json_at(object, "metadata.labels"), COPY_LABEL) ? object : before;
    MetadataPaths paths[MAX_METADATA_PATHS];
    for (size_t i = 0, count = list_metadata_paths(object, paths); i < count; i++)
        check_metadata(accepted, object, paths[i], problems);
    if (unstructured_kind(object)->id == KIND_INSTANCE)
        check_membership(object, problems);
}

void annotations_check_sizing(const json_t *object, Problems *problems)
{
    MetadataPaths paths[MAX_METADATA_PATHS];
    for (size_t i = 0, count = list_metadata_paths(object, paths); i < count; i++) {
        const char *key;
        json_t *value;
        json_object_foreach (json_at(object, paths[i].annotations), key, value) {
            const Annotation *known = json_is_string(value) ? find_annotation(key) : NULL;
            if (!known || !(known->roles & ROLE_SIZING) || !(known->kinds & ON(paths[i].kind)))
                continue;
            g_autofree char *message =
                describe_wrong_value(known->values, json_string_value(value));
            add_problem(problems, SEVERITY_ERROR, paths[i].annotations, key, message);
        }
    }
}
