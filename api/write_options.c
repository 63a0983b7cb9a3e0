#include "api/write_options.h"

#include "api/schema.h"
#include "base/error.h"
#include "base/text.h"

#define BOOLEAN_PATTERN "^(?i:true|false|1|0)$"
/* Accepted and ignored: it applies to objects that cannot be decrypted, and dvpnode has none. */
#define IGNORE_READ_ERRORS "ignoreStoreReadErrorWithClusterBreakingPotential"

enum {
    WITH_BODY = WRITE_OBJECT | WRITE_PATCH,
    ANY_VERB = WITH_BODY | WRITE_DELETE | WRITE_UPLOAD,
};

typedef struct {
    const char *name;
    unsigned verbs;
    /* NULL accepts any value. That is safe only for a precondition: if a mistyped separator joins
     * the next parameter to its value, the precondition fails. */
    const char *pattern;
    const char *expected;
} Parameter;

// clang-format off
static const Parameter parameters[] = {
    { "dryRun",             WITH_BODY | WRITE_DELETE, "^All$", "All, or omit dryRun to apply the change" },
    { "fieldManager",       WITH_BODY,    "^[^?;&=]*$", "a name without ?, ;, & or =" },
    { "fieldValidation",    WITH_BODY,    "^(Ignore|Warn|Strict|)$", "Ignore, Warn or Strict" },
    { "force",              WRITE_PATCH,  BOOLEAN_PATTERN, "true or false" },
    { "propagationPolicy",  WRITE_DELETE, "^(Background|Foreground|Orphan)$", "Background, Foreground or Orphan" },
    { "orphanDependents",   WRITE_DELETE, BOOLEAN_PATTERN, "true or false" },
    { "gracePeriodSeconds", WRITE_DELETE, "^-?[0-9]{1,18}$", "a whole number" },
    { "uid",                WRITE_DELETE },
    { "resourceVersion",    WRITE_DELETE },
    { IGNORE_READ_ERRORS,   WRITE_DELETE, BOOLEAN_PATTERN, "true or false" },
    { "pretty",             ANY_VERB,     "^$|" BOOLEAN_PATTERN, "true or false" },
    { "timeout",            ANY_VERB,     "^(0|([0-9.]+(ns|us|µs|ms|s|m|h))*)$", "a duration, such as 30s" },
};
// clang-format on

static gboolean fail_unknown(WriteVerb verb, const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(parameters) + 1] = { NULL };
    for (size_t i = 0, count = 0; i < G_N_ELEMENTS(parameters); i++)
        if (parameters[i].verbs & verb)
            names[count++] = parameters[i].name;
    g_autofree char *quoted = text_quote(name);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    const char *nearest = text_nearest(name, names);
    return nearest ? fail(error, ERROR_BAD_REQUEST, "unknown parameter %s; did you mean %s?",
                          quoted, nearest)
                   : fail(error, ERROR_BAD_REQUEST, "this request has no parameter %s; it takes %s",
                          quoted, all);
}

static gboolean check_parameter(WriteVerb verb, const char *name, const char *value, GError **error)
{
    for (const Parameter *each = parameters; each < parameters + G_N_ELEMENTS(parameters); each++) {
        if (!(each->verbs & verb) || !g_str_equal(each->name, name))
            continue;
        g_autofree char *quoted = text_quote(value);
        return !each->pattern || text_matches(value, each->pattern) ||
               fail(error, ERROR_BAD_REQUEST, "%s: %s is not allowed; write %s", name, quoted,
                    each->expected);
    }
    return fail_unknown(verb, name, error);
}

gboolean write_options_check_query(WriteVerb verb, GHashTable *query, GError **error)
{
    GHashTableIter each;
    gpointer name, value;
    for (g_hash_table_iter_init(&each, query); g_hash_table_iter_next(&each, &name, &value);)
        if (!check_parameter(verb, name, value, error))
            return FALSE;
    return TRUE;
}

static json_t *new_delete_schema(void)
{
    static const struct {
        const char *path, *type;
    } fields[] = {
        { "apiVersion", "string" },
        { "kind", "string" },
        { "dryRun", "array" },
        { "gracePeriodSeconds", "integer" },
        { "orphanDependents", "boolean" },
        { "propagationPolicy", "string" },
        { "preconditions", "object" },
        { "preconditions.properties.uid", "string" },
        { "preconditions.properties.resourceVersion", "string" },
        { IGNORE_READ_ERRORS, "boolean" },
    };
    json_t *properties = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_put(properties, fields[i].path, json_pack("{s:s}", "type", fields[i].type));
    json_put(properties, "kind.enum", json_pack("[s]", "DeleteOptions"));
    json_put(properties, "dryRun.items",
             json_pack("{s:s, s:[s]}", "type", "string", "enum", "All"));
    for (const char *const *name = propagation_names; *name; name++)
        json_array_append_new(json_ensure_array(properties, "propagationPolicy.enum"),
                              json_string(*name));
    return json_pack("{s:s, s:o}", "type", "object", "properties", properties);
}

static gboolean check_body(const json_t *body, GError **error)
{
    if (!json_is_object(body))
        return fail(error, ERROR_BAD_REQUEST, "the body must be a DeleteOptions object, or empty");
    g_autoptr(json_t) schema = new_delete_schema(), copy = json_deep_copy(body);
    g_autoptr(Problems) problems = problems_new();
    schema_apply(schema, copy, problems);
    g_autofree char *causes = problems_join(problems, SEVERITY_ERROR);
    return !*causes || fail(error, ERROR_BAD_REQUEST, "the DeleteOptions are invalid: %s", causes);
}

/* Sets `chosen` to `given`, unless `given` is NULL. Fails if the two conflict. */
static gboolean merge_option(const char *name, const char *given, const char **chosen,
                             GError **error)
{
    if (given && *chosen && !g_str_equal(given, *chosen)) {
        g_autofree char *first = text_quote(*chosen);
        g_autofree char *second = text_quote(given);
        return fail(error, ERROR_BAD_REQUEST, "%s: the request asks for both %s and %s; keep one",
                    name, first, second);
    }
    if (given)
        *chosen = given;
    return TRUE;
}

static const char *policy_for(gboolean orphans)
{
    return propagation_names[orphans ? PROPAGATION_ORPHAN : PROPAGATION_BACKGROUND];
}

static gboolean read_propagation(GHashTable *query, const json_t *body, Propagation *propagation,
                                 GError **error)
{
    const char *in_query = g_hash_table_lookup(query, "orphanDependents");
    json_t *in_body = json_at(body, "orphanDependents");
    const char *requested[] = {
        g_hash_table_lookup(query, "propagationPolicy"),
        json_text_at(body, "propagationPolicy"),
        in_query ? policy_for(text_is_true(in_query) || g_str_equal(in_query, "1")) : NULL,
        json_is_boolean(in_body) ? policy_for(json_is_true(in_body)) : NULL,
    };
    const char *policy = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(requested); i++)
        if (!merge_option("propagationPolicy and orphanDependents", requested[i], &policy, error))
            return FALSE;
    *propagation =
        policy ? (Propagation)text_index(propagation_names, policy) : PROPAGATION_DEFAULT;
    return TRUE;
}

gboolean write_options_read_delete(GHashTable *query, const json_t *body, DeleteOptions *options,
                                   GError **error)
{
    *options = (DeleteOptions){
        .is_dry_run =
            g_hash_table_contains(query, "dryRun") || json_array_size(json_at(body, "dryRun")),
        .uid = g_hash_table_lookup(query, "uid"),
        .resource_version = g_hash_table_lookup(query, "resourceVersion"),
    };
    return (!body || check_body(body, error)) &&
           read_propagation(query, body, &options->propagation, error) &&
           merge_option("uid", json_text_at(body, "preconditions.uid"), &options->uid, error) &&
           merge_option("resourceVersion", json_text_at(body, "preconditions.resourceVersion"),
                        &options->resource_version, error);
}
