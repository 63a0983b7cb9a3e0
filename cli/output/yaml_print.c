#include "cli/output/yaml_print.h"

#include <yaml.h>

#include "base/text.h"

/* Matches text that YAML 1.1 or 1.2 might not read as a string. Sizes such as 4Gi do not match. */
#define AMBIGUOUS                                                                                  \
    "^(?i:|~|null|y|n|yes|no|on|off|true|false|<<|=|[-+]?\\.(inf|nan)|[-+]?0[xob][0-9a-f_]+|"      \
    "[-+.0-9][-+.:_0-9etz ]*)$"

static int add_scalar(yaml_document_t *document, const char *text, yaml_scalar_style_t style)
{
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1, style);
}

static int add_string(yaml_document_t *document, const char *text)
{
    if (strchr(text, '\n'))
        return add_scalar(document, text, YAML_LITERAL_SCALAR_STYLE);
    return add_scalar(document, text,
                      text_matches(text, AMBIGUOUS) ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                                    : YAML_ANY_SCALAR_STYLE);
}

static int add_value(yaml_document_t *document, json_t *value)
{
    if (json_is_string(value))
        return add_string(document, json_string_value(value));
    if (!json_is_object(value) && !json_is_array(value)) {
        g_autofree char *text = json_print(value);
        return add_scalar(document, text, YAML_PLAIN_SCALAR_STYLE);
    }

    int node = json_is_object(value)
                   ? yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE)
                   : yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
    const char *key;
    size_t i;
    json_t *child;
    json_object_foreach (value, key, child) {
        int key_node = add_string(document, key);
        yaml_document_append_mapping_pair(document, node, key_node, add_value(document, child));
    }
    json_array_foreach (value, i, child)
        yaml_document_append_sequence_item(document, node, add_value(document, child));
    return node;
}

void yaml_print(json_t *value)
{
    yaml_document_t document;
    yaml_document_initialize(&document, NULL, NULL, NULL, TRUE, TRUE);
    add_value(&document, value);

    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output_file(&emitter, stdout);
    yaml_emitter_set_unicode(&emitter, TRUE);
    yaml_emitter_set_width(&emitter, -1);
    yaml_emitter_dump(&emitter, &document);
    yaml_emitter_delete(&emitter);
}
