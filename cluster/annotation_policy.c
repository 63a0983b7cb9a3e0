#include "cluster/annotation_policy.h"

#include "cluster/objects/definition.h"
#include "model/annotations.h"

#define ADMISSION_API "admissionregistration.k8s.io/v1"

/* The location of a map of annotations within an object. */
typedef struct {
    const char *policy_name;
    const char *path;      /* A CEL path in which every step is optional. */
    KindId only_in;        /* KIND_COUNT for every kind that has a CRD. */
    const char *kind_name; /* In CEL: the kind that the annotations end up on. */
    const char *labels_path;
} Location;

static const Location locations[] = {
    { "dvpnode-annotations", "?metadata.?annotations", KIND_COUNT, "request.kind.kind",
      "?metadata.?labels" },
    { "dvpnode-machine-annotations", "?spec.?virtualMachine.?additionalAnnotations",
      KIND_INSTANCE_CLASS, "'VirtualMachine'", "?spec.?virtualMachine.?additionalLabels" },
};

static json_t *list_rules(const Location *location)
{
    json_t *rules = json_array();
    for (const KindId *id = defined_kinds; *id != KIND_COUNT; id++)
        if (location->only_in == KIND_COUNT || location->only_in == *id)
            json_array_append_new(rules,
                                  json_pack("{s:[s], s:[s], s:[s, s], s:[s]}", "apiGroups",
                                            kinds[*id].group, "apiVersions", "*", "operations",
                                            "CREATE", "UPDATE", "resources", kinds[*id].plural));
    return rules;
}

static json_t *list_keys(void)
{
    json_t *keys = json_array();
    for (size_t i = 0; i < annotation_count; i++)
        json_array_append_new(keys, json_string(known_annotations[i].key));
    return keys;
}

/* Takes ownership of `expression`. */
static void add_variable(json_t *spec, const char *name, json_t *expression)
{
    json_array_append_new(json_ensure_array(spec, "variables"),
                          json_pack("{s:s, s:o}", "name", name, "expression", expression));
}

static void add_variables(json_t *spec, const Location *location)
{
    g_autoptr(json_t) keys = list_keys();
    g_autofree char *known = json_print(keys);
    add_variable(spec, "known", json_string(known));
    add_variable(spec, "given", json_sprintf("object.%s.orValue({})", location->path));
    add_variable(spec, "stored",
                 json_sprintf("oldObject == null ? {} : oldObject.%s.orValue({})", location->path));
    add_variable(spec, "changed",
                 json_string("variables.given.filter(key, key.matches('" OWN_KEY_PATTERN "') && "
                             "(!(key in variables.stored) || "
                             "variables.stored[key] != variables.given[key]))"));
    add_variable(spec, "unknown",
                 json_string("variables.changed.filter(key, !(key in variables.known) && "
                             "(key.matches('(?i)^dvpnode[.]io/') || variables.known.exists(known, "
                             "key.lowerAscii().endsWith('/' + known.split('/')[1]))))"));
}

/* Takes ownership of `condition` and `problem`. */
static void add_validation(json_t *spec, const char *key, json_t *condition, json_t *problem)
{
    json_array_append_new(
        json_ensure_array(spec, "validations"),
        json_pack(
            "{s:o, s:o}", "expression",
            json_sprintf("!('%s' in variables.changed) || (%s)", key, json_string_value(condition)),
            "message", json_sprintf("the annotation %s %s", key, json_string_value(problem))));
    json_decref(condition);
    json_decref(problem);
}

static void add_validations(json_t *spec, const Location *location, const Annotation *annotation)
{
    g_autoptr(json_t) names = json_array();
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        if (annotation->kinds & 1U << kind->id)
            json_array_append_new(names, json_string(kind->name));
    g_autofree char *list = json_print(names);
    const char *key = annotation->key;
    add_validation(spec, key, json_sprintf("%s in %s", location->kind_name, list),
                   json_string("has no effect on this kind"));

    const AnnotationValues *values = annotation->values;
    add_validation(spec, key,
                   values->exceptions
                       ? json_sprintf("variables.given['%s'].matches('%s') && "
                                      "!variables.given['%s'].matches('%s')",
                                      key, values->pattern, key, values->exceptions)
                       : json_sprintf("variables.given['%s'].matches('%s')", key, values->pattern),
                   json_sprintf("must be %s", values->expected));
}

/* Rejects labels that were meant as annotations. CEL has no edit distance, so the only near misses
 * detected are a different case and a truncated name. */
static void add_label_validation(json_t *spec, const Location *location)
{
    add_variable(
        spec, "storedLabels",
        json_sprintf("oldObject == null ? {} : oldObject.%s.orValue({})", location->labels_path));
    add_variable(spec, "misplaced",
                 json_sprintf("object.%s.orValue({}).filter(key, key.matches('" OWN_KEY_PATTERN
                              "...') && "
                              "!(key in variables.storedLabels) && variables.known.exists(known, "
                              "known.split('/')[1].startsWith(key.split('/')[1].lowerAscii())))",
                              location->labels_path));
    json_array_append_new(
        json_ensure_array(spec, "validations"),
        json_pack("{s:s, s:s}", "expression", "size(variables.misplaced) == 0", "messageExpression",
                  "variables.misplaced[0] + ' has no effect as a label; set one of these as an "
                  "annotation: ' + variables.known.join(', ')"));
}

/* kube-apiserver evaluates every validation for each write that matches, and most writes change
 * none of our keys. */
static json_t *list_match_conditions(const Location *location)
{
    const char *annotations = location->path, *labels = location->labels_path;
    return json_pack(
        "[{s:s, s:o}, {s:s, s:o}]", "name", "has-own-keys", "expression",
        json_sprintf("[object.%s, object.%s].exists(keys, "
                     "keys.orValue({}).exists(key, key.matches('" OWN_KEY_PATTERN "')))",
                     annotations, labels),
        "name", "changes-keys", "expression",
        json_sprintf("oldObject == null || object.%s != oldObject.%s || object.%s != oldObject.%s",
                     annotations, annotations, labels, labels));
}

static json_t *build_spec(const Location *location)
{
    json_t *spec = json_object();
    json_put(spec, "matchConstraints.resourceRules", list_rules(location));
    json_put(spec, "matchConditions", list_match_conditions(location));
    add_variables(spec, location);
    json_array_append_new(
        json_ensure_array(spec, "validations"),
        json_pack("{s:s, s:s}", "expression", "size(variables.unknown) == 0", "messageExpression",
                  "'the annotation ' + variables.unknown[0] + ' is unknown; use one of ' + "
                  "variables.known.join(', ')"));
    for (size_t i = 0; i < annotation_count; i++)
        add_validations(spec, location, &known_annotations[i]);
    add_label_validation(spec, location);
    return spec;
}

/* Takes ownership of `spec`. */
static json_t *build_object(const char *kind, const char *name, json_t *spec)
{
    return json_pack("{s:s, s:s, s:{s:s}, s:o}", "apiVersion", ADMISSION_API, "kind", kind,
                     "metadata", "name", name, "spec", spec);
}

json_t *annotation_policies(void)
{
    json_t *objects = json_array();
    for (const Location *location = locations; location < locations + G_N_ELEMENTS(locations);
         location++) {
        const char *name = location->policy_name;
        json_array_append_new(
            objects, build_object("ValidatingAdmissionPolicy", name, build_spec(location)));
        json_array_append_new(objects, build_object("ValidatingAdmissionPolicyBinding", name,
                                                    json_pack("{s:s, s:[s]}", "policyName", name,
                                                              "validationActions", "Deny")));
    }
    return objects;
}
