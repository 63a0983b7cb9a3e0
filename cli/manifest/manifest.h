/* Reads and validates the objects in manifest files, and reports problems by file and line. */
#pragma once

#include "api/object.h"
#include "api/problems.h"
#include "cli/manifest/yaml_tree.h"

typedef struct {
    char *file;
    const YamlNode *node;
    json_t *json;   /* Validated, with defaults and the namespace filled in. */
    Object *object; /* The same, decoded. Never NULL, even if it is invalid. */
    Problems *problems;
} Document;

typedef struct {
    GPtrArray *documents;
    GPtrArray *trees;
    unsigned skipped; /* The number of documents whose kind is not dvpnode's. */
    gboolean failed;  /* A file or a document could not be read at all. */
} Manifests;

/* Reads every object in the files, and prints what it cannot read or skips. The caller reports the
 * validation problems of each object. `namespace` may be NULL. */
Manifests *manifests_read(char **paths, const char *namespace);
void manifests_free(Manifests *manifests);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifests, manifests_free)

/* Returns the first document of this kind and name, or NULL. A NULL `name` matches any name. */
Document *manifests_find(const Manifests *manifests, KindId kind, const char *name);

/* Prints the problems of at least this severity, each with its file, line and field. */
void document_report(const Document *document, const Problems *problems, Severity severity);

/* Prints every document's errors. Returns TRUE if everything was read and there are none. */
gboolean manifests_check(const Manifests *manifests);
