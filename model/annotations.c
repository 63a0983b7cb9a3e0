#include "model/annotations.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/cluster_marks.h"
#include "model/membership.h"
#include "model/sizing.h"

#define DOMAIN "dvpnode.io"
#define PREFIX DOMAIN "/"
#define ON(kind) (1U << (kind))

enum {
    ON_ANY = ON(KIND_COUNT) - 1,
    ON_MACHINES = ON(KIND_VM) | ON(KIND_VM_CLASS),
    MAX_PREFIX_TYPOS = 2,
};

// clang-format off
static const AnnotationValues boolean = { "^(?i:true|false)$", "true or false", (const char *const[]){ "true", "false", NULL } };
static const AnnotationValues mark = { "^(?i:true)$", "true" };
static const AnnotationValues removal = { "^(First|Never)$", "First (to pick the instance) or Never (to protect it)", (const char *const[]){ "First", "Never", NULL } };
static const AnnotationValues page_size = { "^(2Mi|1Gi|(?i:false))$", "2Mi, 1Gi or false", (const char *const[]){ "2Mi", "1Gi", "false", NULL } };
/* A cause has the instance repaired, which is not what these words ask for. */
static const AnnotationValues cause = { "", "the cause, or false for a healthy node", NULL, "^ *(?i:|0|no|none|null|off|ok|healthy) *$" };
static const AnnotationValues timestamp = { "^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}([.][0-9]{1,9})?(Z|[-+][0-9]{2}:[0-9]{2})$", "an RFC 3339 time, such as 2030-01-31T12:00:00Z" };
static const AnnotationValues boot_id = { "^" UID_PATTERN "$", "the boot id that dvpnode sets, as in dvpnode shutdown" };
static const AnnotationValues digest = { "^[0-9a-f]{64}$", "the digest that the group sets" };
static const AnnotationValues key_lists = { "(?s)^[{].*[}]$", "the JSON object that dvpnode sets" };
static const AnnotationValues any_text = { "", "text" };

const Annotation known_annotations[] = {
    { PAUSED_ANNOTATION,        &boolean,   ON_ANY & ~ON(KIND_HOST), ROLE_CONTROL },
    { DEDICATED_ANNOTATION,     &boolean,   ON_MACHINES,             ROLE_SIZING },
    { HUGEPAGES_ANNOTATION,     &page_size, ON_MACHINES,             ROLE_SIZING },
    { REMOVAL_ANNOTATION,       &removal,   ON(KIND_INSTANCE),       ROLE_CONTROL | ROLE_FOR_GROUP },
    { APPROVED_ANNOTATION,      &boolean,   ON(KIND_INSTANCE),       ROLE_CONTROL | ROLE_FOR_GROUP },
    { DRAINED_ANNOTATION,       &boolean,   ON(KIND_INSTANCE),       ROLE_CONTROL | ROLE_FOR_GROUP },
    { UNHEALTHY_ANNOTATION,     &cause,     ON(KIND_INSTANCE),       ROLE_FOR_GROUP },
    { DRAIN_ANNOTATION,         &timestamp, ON(KIND_INSTANCE),       ROLE_CONTROL },
    { UPDATE_ANNOTATION,        &digest,    ON(KIND_INSTANCE),       ROLE_CONTROL },
    { RESTART_ANNOTATION,       &any_text,  ON(KIND_INSTANCE) },
    { TEMPLATE_ANNOTATION,      &digest,    ON(KIND_INSTANCE) },
    { TEMPLATE_KEYS_ANNOTATION, &key_lists, ON(KIND_INSTANCE) },
    { PREFIX "staged",          &mark,      ON(KIND_INSTANCE) },
    { PREFIX "fenced",          &mark,      ON(KIND_INSTANCE),       ROLE_CONTROL },
    { DISCARD_ANNOTATION,       &boolean,   ON(KIND_DISK),           ROLE_CONTROL },
    { RETAINED_UNTIL_ANNOTATION, &timestamp, ON(KIND_DISK),          ROLE_CONTROL },
    { PREFIX "shutdown",        &boot_id,   ON(KIND_HOST),           ROLE_CONTROL },
    { CLUSTER_CHECKED_ANNOTATION, &boot_id,   ON(KIND_HOST),           ROLE_CONTROL },
    { PREFIX "applied-keys",    &key_lists, ON_ANY },
    { PREFIX "copied-keys",     &key_lists, ON_ANY },
};
// clang-format on

const size_t annotation_count = G_N_ELEMENTS(known_annotations);

/* Where an object has annotations and labels, and the kind that they end up on. */
typedef struct {
    const char *annotations, *labels;
    KindId kind;
} Place;

enum {
    MAX_PLACES = 2,
};

static size_t list_places(const json_t *object, Place places[static MAX_PLACES])
{
    KindId kind = object_kind(object)->id;
    size_t count = 0;
    places[count++] = (Place){ "metadata.annotations", "metadata.labels", kind };
    if (kind == KIND_INSTANCE_CLASS)
        places[count++] = (Place){ "spec.virtualMachine.additionalAnnotations",
                                   "spec.virtualMachine.additionalLabels", KIND_VM };
    else if (kind == KIND_INSTANCE_GROUP)
        places[count++] = (Place){ "spec.template.metadata.annotations",
                                   "spec.template.metadata.labels", KIND_INSTANCE };
    return count;
}

static const Annotation *find(const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_annotations); i++)
        if (g_str_equal(known_annotations[i].key, key))
            return &known_annotations[i];
    return NULL;
}

gboolean annotation_is_control(const char *key)
{
    const Annotation *known = find(key);
    return known && known->roles & ROLE_CONTROL;
}

/* Fills in the keys that apply to these kinds, without their prefix, and a NULL. */
static void list_names(unsigned of_kinds,
                       const char *names[static G_N_ELEMENTS(known_annotations) + 1])
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_annotations); i++)
        if (known_annotations[i].kinds & of_kinds)
            *names++ = known_annotations[i].key + strlen(PREFIX);
    *names = NULL;
}

/* The name of the annotation that the key is a misspelling of, or NULL. A key with a slip in its
 * prefix is taken for ours if its name is like one of ours. */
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

/* NULL for a key that is someone else's. */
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
    const char *home = known->kinds == ON_MACHINES
                           ? "a VirtualMachine, a VirtualMachineClass, or a DVPInstanceClass's "
                             "spec.virtualMachine.additionalAnnotations"
                           : "each object that it is meant for";
    g_autofree char *only = NULL;
    for (KindId each = 0; each < KIND_COUNT; each++)
        if (known->kinds == ON(each))
            home = only = g_strconcat("a ", kinds[each].name, NULL);
    return g_strdup_printf("has no effect on a %s; set it on %s", kinds[kind].name, home);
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

static char *describe_fault(const char *key, const char *value, KindId kind)
{
    const Annotation *known = find(key);
    if (!known)
        return describe_unknown_key(key, kind);
    if (!(known->kinds & ON(kind)))
        return describe_wrong_kind(known, kind);
    return known->roles & ROLE_SIZING ? NULL : describe_wrong_value(known->values, value);
}

static char *describe_label(const char *key)
{
    if (find(key))
        return g_strdup("has no effect as a label; set it as an annotation");
    const char *nearest = nearest_name(key);
    return nearest
               ? g_strdup_printf(
                     "has no effect as a label; did you mean the annotation " PREFIX "%s?", nearest)
               : NULL;
}

static void report(Problems *problems, Severity severity, const char *path, const char *key,
                   const char *fault)
{
    if (!fault)
        return;
    g_autofree char *printable = text_printable(key, "");
    g_autofree char *field = g_strconcat(path, ".", printable, NULL);
    problems_add(problems, severity, field, "%s", fault);
}

static Severity severity_of(const json_t *before, const char *path, const char *key,
                            const json_t *value)
{
    return json_same(json_object_get(json_at(before, path), key), value) ? SEVERITY_WARNING
                                                                         : SEVERITY_ERROR;
}

static void check_place(const json_t *before, const json_t *object, Place place, Problems *problems)
{
    const char *key;
    json_t *value;
    json_object_foreach (json_at(object, place.annotations), key, value) {
        g_autofree char *fault = json_is_string(value)
                                     ? describe_fault(key, json_string_value(value), place.kind)
                                     : NULL;
        report(problems, severity_of(before, place.annotations, key, value), place.annotations, key,
               fault);
    }
    json_object_foreach (json_at(object, place.labels), key, value) {
        g_autofree char *fault = describe_label(key);
        report(problems, severity_of(before, place.labels, key, value), place.labels, key, fault);
    }
}

/* Only a warning: a manifest need not name the group that owns its instance. */
static void check_membership(const json_t *instance, Problems *problems)
{
    for (size_t i = 0; !membership_owner(instance) && i < G_N_ELEMENTS(known_annotations); i++)
        if (known_annotations[i].roles & ROLE_FOR_GROUP &&
            object_annotation(instance, known_annotations[i].key))
            report(problems, SEVERITY_WARNING, "metadata.annotations", known_annotations[i].key,
                   "has an effect only in a group; " PAUSED_ANNOTATION " protects any instance");
}

void annotations_check(const json_t *before, const json_t *object, Problems *problems)
{
    /* A cluster checks edits by its own policy. What it has stored may be older than that. */
    const json_t *accepted = object_label_value(object, COPY_LABEL) ? object : before;
    Place places[MAX_PLACES];
    for (size_t i = 0, count = list_places(object, places); i < count; i++)
        check_place(accepted, object, places[i], problems);
    if (object_kind(object)->id == KIND_INSTANCE)
        check_membership(object, problems);
}

void annotations_check_sizing(const json_t *object, Problems *problems)
{
    Place places[MAX_PLACES];
    for (size_t i = 0, count = list_places(object, places); i < count; i++) {
        const char *key;
        json_t *value;
        json_object_foreach (json_at(object, places[i].annotations), key, value) {
            const Annotation *known = json_is_string(value) ? find(key) : NULL;
            if (!known || !(known->roles & ROLE_SIZING) || !(known->kinds & ON(places[i].kind)))
                continue;
            g_autofree char *fault = describe_wrong_value(known->values, json_string_value(value));
            report(problems, SEVERITY_ERROR, places[i].annotations, key, fault);
        }
    }
}
