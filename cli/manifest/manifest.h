#pragma once

#include "api/object.h"
#include "api/problems.h"
#include "cli/manifest/yaml_tree.h"

typedef struct {
    char *file;
    const Node *node;
    json_t *object; /* Validated, with its defaults and its namespace. */
    Problems *problems;
} Document;

typedef struct {
    GPtrArray *documents;
    GPtrArray *trees;
    unsigned skipped; /* Documents of foreign kinds. */
    gboolean failed;  /* Something could not be read at all. */
} Manifests;

/* Reads every object in the files. It says what it cannot read and what it skips; the problems of
 * single objects are left to the caller. `namespace` may be NULL. */
Manifests *manifests_read(char **paths, const char *namespace);
void manifests_free(Manifests *manifests);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifests, manifests_free)

/* The first document of this kind and name, or NULL. `name` NULL takes any. */
Document *manifests_find(const Manifests *manifests, KindId kind, const char *name);

/* Says the problems of at least this severity, each with its file, line and field. */
void document_report(const Document *document, const Problems *problems, Severity severity);

/* Says every document's errors. Returns whether all could be read and there were none. */
gboolean manifests_check(const Manifests *manifests);
