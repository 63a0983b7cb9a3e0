/* The metadata of objects that are JSON: manifests and requests before they are validated, objects
 * that are only passed on, and the kinds of a cluster that have no schema here. */
#pragma once

#include "api/object.h"

/* Returns the kind of an object or object reference, or NULL if the kind is unknown. */
const Kind *unstructured_kind(const json_t *object);
const char *unstructured_name(const json_t *object);
/* Returns the name, or generateName if there is no name yet. Never NULL. */
const char *unstructured_display_name(const json_t *object);
const char *unstructured_namespace(const json_t *object);
const char *unstructured_uid(const json_t *object);
gint64 unstructured_version(const json_t *object);
void unstructured_set_version(json_t *object, gint64 revision);
const char *unstructured_annotation(const json_t *object, const char *key);
/* Sets an annotation, or removes it if `value` is NULL. */
void unstructured_annotate(json_t *object, const char *key, const char *value);

/* Like their namesakes in object.h. The kind must be known. The path has the object's version. */
char *unstructured_key(const json_t *object);
char *unstructured_path(const json_t *object);
char *unstructured_label(const json_t *object);
