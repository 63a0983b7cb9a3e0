#include "cli/manifest/manifest.h"

#include "base/text.h"
#include "cli/manifest/text.h"
#include "cli/manifest/yaml_types.h"
#include "cli/output/terminal.h"
#include "model/validate.h"

typedef struct {
    Manifests *manifests;
    const char *file;
    const char *namespace;
} Reader;

static void document_free(gpointer data)
{
    Document *document = data;
    g_free(document->file);
    json_decref(document->json);
    object_unref(document->object);
    problems_free(document->problems);
    g_free(document);
}

static void report_error(Reader *reader, const YamlNode *node, const char *field, const char *cause)
{
    say("%s:%u: %s%s%s", reader->file, node_line_of(node, field), field, *field ? ": " : "", cause);
    reader->manifests->failed = TRUE;
}

/* The first three letters must match: GCPInstanceClass is not a typo for DVPInstanceClass. */
static gboolean is_typo(const char *written, const char *name)
{
    g_autofree char *normalized = g_utf8_normalize(written, -1, G_NORMALIZE_ALL);
    return g_ascii_strncasecmp(g_strstrip(normalized), name, 3) == 0 && strlen(normalized) < 64 &&
           text_distance(normalized, name) <= (strlen(normalized) > 8 ? 2 : 1);
}

static const char *misspelt_kind(const char *written)
{
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        if (is_typo(written, kind->name))
            return kind->name;
    return is_typo(written, "List") ? "List" : NULL;
}

static void skip_foreign(Reader *reader, const YamlNode *node, const char *name)
{
    const char *meant = misspelt_kind(name);
    g_autofree char *quoted = text_quote(name);
    if (meant) {
        g_autofree char *cause =
            g_strdup_printf("%s is not a kind; did you mean %s?", quoted, meant);
        report_error(reader, node, "kind", cause);
        return;
    }
    say("%s:%u: warning: skipping the kind %s, which is not dvpnode's", reader->file,
        node_line_of(node, "kind"), quoted);
    reader->manifests->skipped++;
}

static void add_document(Reader *reader, const YamlNode *node, const Kind *kind)
{
    const char *version = kind_find_version(kind, node_text(node, "apiVersion"));
    Document *document = g_new(Document, 1);
    *document =
        (Document){ g_strdup(reader->file), node, node_to_json(node, kind_schema(kind, version)),
                    .problems = problems_new() };
    g_ptr_array_add(reader->manifests->documents, document);
    document->object = validate_object(document->json, document->problems);

    const char *written = object_namespace(document->object);
    if (written && reader->namespace && !g_str_equal(written, reader->namespace))
        problems_add(document->problems, SEVERITY_ERROR, "metadata.namespace",
                     "differs from -n %s; drop one of the two", reader->namespace);
    if (!written && kind->namespaced) {
        const char *namespace = reader->namespace ? reader->namespace : DEFAULT_NAMESPACE;
        json_put_text(document->json, "metadata.namespace", namespace);
        text_set(&document->object->metadata.namespace, namespace);
    }
}

static void read_object(Reader *reader, const YamlNode *node);

static void read_list(Reader *reader, const YamlNode *list)
{
    const YamlNode *items = node_get(list, "items");
    if (items && items->type == NODE_LIST)
        for (guint i = 0; i < items->children->len; i++)
            read_object(reader, items->children->pdata[i]);
    else if (!items || !node_is_null(items))
        report_error(reader, list, "items", "must be a list of objects");
}

static void read_object(Reader *reader, const YamlNode *node)
{
    const char *name = node_text(node, "kind");
    if (node_is_null(node))
        return;
    if (node->type != NODE_MAP)
        report_error(
            reader, node, "",
            node->type == NODE_LIST
                ? "a document must be one object; put --- between objects, or use kind: List"
                : "a document must be an object with apiVersion and kind");
    else if (text_is_empty(name))
        report_error(reader, node, "kind", "is required, as in kind: DVPInstanceClass");
    else if (g_str_equal(name, "List") ||
             (g_str_has_suffix(name, "List") && node_get(node, "items")))
        read_list(reader, node);
    else if (kind_by_name(name))
        add_document(reader, node, kind_by_name(name));
    else
        skip_foreign(reader, node, name);
}

static void read_file(Manifests *manifests, const char *path, const char *namespace)
{
    Reader reader = { manifests, g_str_equal(path, "-") ? "<stdin>" : path, namespace };
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) text = manifest_text(path, &error);
    YamlTree *tree = text ? tree_parse(text, &error) : NULL;
    if (!tree) {
        say("%s:%s%s", text ? reader.file : "error", text ? "" : " ", error->message);
        manifests->failed = TRUE;
        return;
    }
    g_ptr_array_add(manifests->trees, tree);
    for (guint i = 0; i < tree->documents->len; i++)
        read_object(&reader, tree->documents->pdata[i]);
}

Manifests *manifests_read(char **paths, const char *namespace)
{
    Manifests *manifests = g_new(Manifests, 1);
    *manifests = (Manifests){ g_ptr_array_new_with_free_func(document_free),
                              g_ptr_array_new_with_free_func((GDestroyNotify)tree_free) };
    for (char **path = paths; *path; path++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) files = manifest_files(*path, &error);
        if (!files)
            manifests->failed = say_failure(error);
        for (guint i = 0; files && i < files->len; i++)
            read_file(manifests, files->pdata[i], text_or_null(namespace));
    }
    if (!manifests->documents->len && !manifests->skipped && !manifests->failed) {
        g_autofree char *all = g_strjoinv(", ", paths);
        say("error: %s holds no objects", g_str_equal(all, "-") ? "standard input" : all);
        manifests->failed = TRUE;
    }
    return manifests;
}

void manifests_free(Manifests *manifests)
{
    g_ptr_array_unref(manifests->documents);
    g_ptr_array_unref(manifests->trees);
    g_free(manifests);
}

Document *manifests_find(const Manifests *manifests, KindId kind, const char *name)
{
    for (guint i = 0; i < manifests->documents->len; i++) {
        Document *document = manifests->documents->pdata[i];
        if (object_kind(document->object)->id == kind &&
            (!name || text_equal(object_name(document->object), name)))
            return document;
    }
    return NULL;
}

void document_report(const Document *document, const Problems *problems, Severity severity)
{
    for (guint i = 0; i < problems->items->len; i++) {
        const Problem *problem = problems->items->pdata[i];
        if (problem->severity >= severity)
            say("%s:%u: %s%s: %s", document->file, node_line_of(document->node, problem->field),
                problem->severity == SEVERITY_WARNING ? "warning: " : "", problem->field,
                problem->message);
    }
    if (problems->counts[SEVERITY_ERROR] >= MAX_PROBLEMS)
        say("%s:%u: there may be more than these %d errors", document->file, document->node->line,
            MAX_PROBLEMS);
}

gboolean manifests_check(const Manifests *manifests)
{
    gboolean valid = !manifests->failed;
    for (guint i = 0; i < manifests->documents->len; i++) {
        const Document *document = manifests->documents->pdata[i];
        document_report(document, document->problems, SEVERITY_ERROR);
        valid &= !problems_have_severity(document->problems, SEVERITY_ERROR);
    }
    return valid;
}
