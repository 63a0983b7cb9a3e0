#include "cli/manifest/yaml_types.h"

#include "api/schema.h"
#include "base/text.h"

/* A number with a leading zero stays a string, since parsers disagree on whether it is octal. */
static json_t *read_number(const char *text)
{
    gint64 integer = 0;
    if (!text_matches(text, "^[-+]?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][-+]?[0-9]+)?$"))
        return NULL;
    /* Some programs write integers with a decimal point, as in 4.0. */
    g_autofree char *digits =
        g_strndup(text, text_matches(text, "\\.0+$") ? strcspn(text, ".") : strlen(text));
    if (g_ascii_string_to_signed(digits, 10, G_MININT64, G_MAXINT64, &integer, NULL))
        return json_integer(integer);
    return json_real(g_ascii_strtod(text, NULL));
}

static json_t *read_boolean(const char *text, gboolean expected)
{
    if (text_matches(text, expected ? "^(?i:true|yes|on)$" : "^(?i:true)$"))
        return json_true();
    return text_matches(text, expected ? "^(?i:false|no|off)$" : "^(?i:false)$") ? json_false()
                                                                                 : NULL;
}

static json_t *read_scalar(const YamlNode *node, const json_t *schema)
{
    if (node_is_null(node))
        return json_null();
    gboolean guess = !node->quoted && !json_text_is(schema, "type", "string");
    gboolean boolean = json_text_is(schema, "type", "boolean");
    json_t *value = NULL;
    if (guess || json_text_is(schema, "type", "integer"))
        value = read_number(node->text);
    if (!value && (guess || boolean))
        value = read_boolean(node->text, boolean);
    return value ? value : json_string(node->text);
}

json_t *node_to_json(const YamlNode *node, const json_t *schema)
{
    if (node->type == NODE_SCALAR)
        return read_scalar(node, schema);

    YamlNode **children = (YamlNode **)node->children->pdata;
    json_t *value = node->type == NODE_MAP ? json_object() : json_array();
    for (guint i = 0; node->type == NODE_LIST && i < node->children->len; i++)
        json_array_append_new(value, node_to_json(children[i], json_at(schema, "items")));
    for (guint i = 0; node->type == NODE_MAP && i < node->children->len; i += 2)
        json_object_set_new(
            value, children[i]->text,
            node_to_json(children[i + 1], schema_of_field(schema, children[i]->text)));
    return value;
}
