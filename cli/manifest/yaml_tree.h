#pragma once

#include <glib.h>

/* YAML or JSON as it was written: scalars have no type yet, and every node knows its line. Aliases
 * and merge keys are resolved, within limits on depth and on what aliases may add. */
typedef enum {
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAP,
} NodeType;

typedef struct {
    NodeType type;
    unsigned line;
    char *text;          /* A scalar's. */
    gboolean quoted;     /* Or written in any other way that makes it a string. */
    GPtrArray *children; /* A list's items; a map's keys and values, in turn. */
    size_t weight;       /* About its size in bytes, with its aliases written out. */
    unsigned height;
} Node;

typedef struct {
    GPtrArray *documents;
    GPtrArray *nodes;
} Tree;

/* An error's message begins with the line and a colon. */
Tree *tree_parse(const GString *text, GError **error);
void tree_free(Tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

gboolean node_is_null(const Node *node);

/* NULL if `map` is not a map, or lacks the key. */
const Node *node_get(const Node *map, const char *key);
const char *node_text(const Node *map, const char *key);

/* The line of a field such as spec.disks[0].size, or of the nearest one above it that exists. */
unsigned node_line_of(const Node *root, const char *path);
