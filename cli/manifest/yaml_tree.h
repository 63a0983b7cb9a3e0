/* Parses YAML or JSON into a tree of untyped scalars, in which every node has its line number.
 * Resolves aliases and merge keys, with limits on the depth and on how far aliases may expand. */
#pragma once

#include <glib.h>

typedef enum {
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAP,
} YamlNodeType;

typedef struct {
    YamlNodeType type;
    unsigned line;
    char *text;          /* Only for a scalar. */
    gboolean quoted;     /* Also set for a block scalar or a !!str tag. */
    GPtrArray *children; /* A list's items, or a map's alternating keys and values. */
    size_t size_bytes;   /* The approximate size, with aliases expanded. */
    unsigned height;
} YamlNode;

typedef struct {
    GPtrArray *documents;
    GPtrArray *nodes;
} YamlTree;

/* An error message begins with the line number and a colon. */
YamlTree *tree_parse(const GString *text, GError **error);
void tree_free(YamlTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlTree, tree_free)

gboolean node_is_null(const YamlNode *node);

/* These two return NULL if `map` is not a map, or lacks the key. */
const YamlNode *node_get(const YamlNode *map, const char *key);
const char *node_text(const YamlNode *map, const char *key);

/* Returns the line of a field such as spec.disks[0].size, or of its nearest existing ancestor. */
unsigned node_line_of(const YamlNode *root, const char *path);
