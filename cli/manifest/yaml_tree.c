#include "cli/manifest/yaml_tree.h"

#include <yaml.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

enum {
    NODE_OVERHEAD_BYTES = 16,
    MAX_ALIASED_BYTES = JSON_MAX_BYTES,
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

typedef struct {
    yaml_parser_t parser;
    const GString *text;
    YamlTree *tree;
    GHashTable *anchors;
    size_t aliased_bytes;
} Builder;

G_GNUC_PRINTF(3, 4)
static YamlNode *fail_at(GError **error, size_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fail(error, ERROR_INVALID, "%zu: %s", line, cause);
    return NULL;
}

/* Returns a hint about common mistakes in pasted text, which libyaml often detects only later. */
static const char *likely_cause(const Builder *builder)
{
    static const char *const causes[][2] = {
        { "(?m)^```", "; remove the Markdown fence (```)" },
        { "(?m)(^ *|:)\xc2\xa0", "; replace the no-break spaces with plain ones" },
        { "(?m)^ *(//|/\\*)", "; a comment must begin with #" },
    };
    const yaml_char_t *at = builder->parser.buffer.pointer;
    if (at && *at == '\t')
        return "; indent with spaces, not tabs";
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        if (text_matches(builder->text->str, causes[i][0]))
            return causes[i][1];
    return "";
}

static gboolean next_event(Builder *builder, yaml_event_t *event, GError **error)
{
    const yaml_parser_t *parser = &builder->parser;
    if (yaml_parser_parse(&builder->parser, event))
        return TRUE;
    if (parser->error == YAML_READER_ERROR) {
        size_t line = 1;
        for (size_t i = 0; i < MIN(parser->problem_offset, builder->text->len); i++)
            line += builder->text->str[i] == '\n';
        fail_at(error, line, "not UTF-8 text (%s); save the file as UTF-8", parser->problem);
        return FALSE;
    }
    fail_at(error, parser->problem_mark.line + 1, "not valid YAML at column %zu: %s%s",
            parser->problem_mark.column + 1, parser->problem, likely_cause(builder));
    return FALSE;
}

static void node_free(gpointer data)
{
    YamlNode *node = data;
    g_free(node->text);
    g_clear_pointer(&node->children, g_ptr_array_unref);
    g_free(node);
}

static YamlNode *new_node(Builder *builder, YamlNodeType type, const yaml_event_t *event)
{
    YamlNode *node = g_new(YamlNode, 1);
    *node =
        (YamlNode){ type, (unsigned)event->start_mark.line + 1, .size_bytes = NODE_OVERHEAD_BYTES };
    g_ptr_array_add(builder->tree->nodes, node);
    return node;
}

static YamlNode *read_scalar(Builder *builder, const yaml_event_t *event, GError **error)
{
    const char *text = (const char *)event->data.scalar.value;
    const char *tag = (const char *)event->data.scalar.tag;
    YamlNode *node = new_node(builder, NODE_SCALAR, event);
    if (strlen(text) != event->data.scalar.length)
        return fail_at(error, node->line, "a value holds a NUL character; remove it");
    if (tag && !text_matches(tag, "^(!|tag:yaml.org,2002:(str|int|bool|float|null))$"))
        return fail_at(error, node->line, "the tag %.80s is not known; put the value in quotes",
                       tag);
    node->text = g_strdup(text);
    node->quoted = event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE ||
                   (tag && g_str_has_suffix(tag, "str"));
    node->size_bytes += event->data.scalar.length;
    return node;
}

static gboolean is_merge_key(const YamlNode *key)
{
    return !key->quoted && g_str_equal(key->text, "<<");
}

static gboolean merge_into(GPtrArray *entries, GHashTable *keys, const YamlNode *source,
                           GError **error)
{
    for (guint i = 0; source->type == NODE_LIST && i < source->children->len; i++)
        if (!merge_into(entries, keys, source->children->pdata[i], error))
            return FALSE;
    if (source->type == NODE_SCALAR)
        return fail_at(error, source->line, "<< takes a map, or a list of maps") != NULL;
    for (guint i = 0; source->type == NODE_MAP && i < source->children->len; i += 2) {
        YamlNode *key = source->children->pdata[i];
        if (g_hash_table_contains(keys, key->text))
            continue;
        g_hash_table_insert(keys, key->text, key);
        g_ptr_array_add(entries, key);
        g_ptr_array_add(entries, source->children->pdata[i + 1]);
    }
    return TRUE;
}

/* Validates the keys, and replaces a merge key with the entries that it merges in. */
static YamlNode *finish_map(YamlNode *map, GError **error)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) written = g_steal_pointer(&map->children);
    const YamlNode *merged = NULL;
    map->children = g_ptr_array_new();
    for (guint i = 0; i < written->len; i += 2) {
        YamlNode *key = written->pdata[i];
        if (key->type != NODE_SCALAR)
            return fail_at(error, key->line,
                           "a key must be text; if this is a template's {{ }}, fill it in first");
        const YamlNode *first = g_hash_table_lookup(keys, key->text);
        if (first)
            return fail_at(error, key->line,
                           "duplicate key \"%.80s\", first on line %u; remove one, or put --- "
                           "between two objects",
                           key->text, first->line);
        g_hash_table_insert(keys, key->text, key);
        if (is_merge_key(key)) {
            merged = written->pdata[i + 1];
        } else {
            g_ptr_array_add(map->children, key);
            g_ptr_array_add(map->children, written->pdata[i + 1]);
        }
    }
    return !merged || merge_into(map->children, keys, merged, error) ? map : NULL;
}

static YamlNode *read_node(Builder *builder, const yaml_event_t *event, unsigned depth,
                           GError **error);

static YamlNode *fail_too_deep(const yaml_event_t *event, GError **error)
{
    return fail_at(error, event->start_mark.line + 1, "nested deeper than %d levels",
                   JSON_MAX_DEPTH);
}

static YamlNode *read_collection(Builder *builder, const yaml_event_t *start, unsigned depth,
                                 GError **error)
{
    if (depth >= JSON_MAX_DEPTH)
        return fail_too_deep(start, error);
    YamlNode *node =
        new_node(builder, start->type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST, start);
    node->children = g_ptr_array_new();
    node->height = 1;
    for (;;) {
        g_auto(yaml_event_t) event = { 0 };
        if (!next_event(builder, &event, error))
            return NULL;
        if (event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT)
            return node->type == NODE_MAP ? finish_map(node, error) : node;
        YamlNode *child = read_node(builder, &event, depth + 1, error);
        if (!child)
            return NULL;
        g_ptr_array_add(node->children, child);
        node->size_bytes += child->size_bytes;
        node->height = MAX(node->height, child->height + 1);
    }
}

static YamlNode *read_alias(Builder *builder, const yaml_event_t *event, unsigned depth,
                            GError **error)
{
    size_t line = event->start_mark.line + 1;
    YamlNode *node = g_hash_table_lookup(builder->anchors, event->data.alias.anchor);
    if (!node)
        return fail_at(error, line,
                       "an alias has no anchor before it; quote a value that begins with *");
    builder->aliased_bytes += node->size_bytes;
    if (builder->aliased_bytes > MAX_ALIASED_BYTES)
        return fail_at(error, line, "the aliases expand to more than 3 MiB; use fewer");
    return depth + node->height > JSON_MAX_DEPTH ? fail_too_deep(event, error) : node;
}

static YamlNode *read_node(Builder *builder, const yaml_event_t *event, unsigned depth,
                           GError **error)
{
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(builder, event, depth, error);
    gboolean scalar = event->type == YAML_SCALAR_EVENT;
    YamlNode *node =
        scalar ? read_scalar(builder, event, error) : read_collection(builder, event, depth, error);
    const yaml_char_t *anchor = scalar ? event->data.scalar.anchor
                                : event->type == YAML_MAPPING_START_EVENT
                                    ? event->data.mapping_start.anchor
                                    : event->data.sequence_start.anchor;
    if (node && anchor)
        g_hash_table_insert(builder->anchors, g_strdup((const char *)anchor), node);
    return node;
}

static gboolean read_documents(Builder *builder, GError **error)
{
    for (;;) {
        g_auto(yaml_event_t) event = { 0 };
        if (!next_event(builder, &event, error))
            return FALSE;
        if (event.type == YAML_STREAM_END_EVENT)
            return TRUE;
        if (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT ||
            event.type == YAML_DOCUMENT_END_EVENT)
            continue;
        YamlNode *root = read_node(builder, &event, 0, error);
        if (!root)
            return FALSE;
        g_ptr_array_add(builder->tree->documents, root);
    }
}

YamlTree *tree_parse(const GString *text, GError **error)
{
    g_autoptr(YamlTree) tree = g_new(YamlTree, 1);
    *tree = (YamlTree){ g_ptr_array_new(), g_ptr_array_new_with_free_func(node_free) };
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Builder builder = { .text = text, .tree = tree, .anchors = anchors };
    yaml_parser_initialize(&builder.parser);
    yaml_parser_set_input_string(&builder.parser, (const guchar *)text->str, text->len);
    gboolean read = read_documents(&builder, error);
    yaml_parser_delete(&builder.parser);
    return read ? g_steal_pointer(&tree) : NULL;
}

void tree_free(YamlTree *tree)
{
    g_ptr_array_unref(tree->documents);
    g_ptr_array_unref(tree->nodes);
    g_free(tree);
}

gboolean node_is_null(const YamlNode *node)
{
    static const char *const nulls[] = { "", "~", "null", "Null", "NULL", NULL };
    return node->type == NODE_SCALAR && !node->quoted && text_index(nulls, node->text) >= 0;
}

const YamlNode *node_get(const YamlNode *map, const char *key)
{
    for (guint i = 0; map->type == NODE_MAP && i < map->children->len; i += 2)
        if (g_str_equal(((YamlNode *)map->children->pdata[i])->text, key))
            return map->children->pdata[i + 1];
    return NULL;
}

const char *node_text(const YamlNode *map, const char *key)
{
    const YamlNode *value = node_get(map, key);
    return value && !node_is_null(value) ? value->text : NULL;
}

static unsigned find_line(const YamlNode *node, const char *path, unsigned line)
{
    if (node->type == NODE_LIST && *path == '[') {
        char *end = NULL;
        guint64 index = g_ascii_strtoull(path + 1, &end, 10);
        const YamlNode *item = index < node->children->len ? node->children->pdata[index] : NULL;
        return item && *end ? find_line(item, end + 1, item->line) : line;
    }
    /* A label's key may contain dots, so the longest matching key wins. */
    path += *path == '.';
    const YamlNode *best = NULL, *value = NULL;
    for (guint i = 0; node->type == NODE_MAP && i < node->children->len; i += 2) {
        const YamlNode *key = node->children->pdata[i];
        if (g_str_has_prefix(path, key->text) && strchr(".[", path[strlen(key->text)]) &&
            (!best || strlen(key->text) > strlen(best->text))) {
            best = key;
            value = node->children->pdata[i + 1];
        }
    }
    return best ? find_line(value, path + strlen(best->text), best->line) : line;
}

unsigned node_line_of(const YamlNode *root, const char *path)
{
    return find_line(root, path, root->line);
}
