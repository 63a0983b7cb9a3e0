/* Accessors for the metadata of API objects (JSON trees in the Kubernetes layout), and names and
 * field paths that several layers share. */
#pragma once

#include "api/kinds.h"

#define DEFAULT_NAMESPACE "default"
#define PAUSED_ANNOTATION "dvpnode.io/paused"
#define HOST_NAME_LABEL "kubernetes.io/hostname"
#define UID_PATTERN "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
#define SPREAD_FIELD "topologySpreadConstraints"
#define GROUP_CLASS_FIELD "spec.template.spec.instanceClassName"
#define LOCAL_PROVISIONER "dvpnode.io/local"
#define BUILTIN_STORAGE_CLASS "local"
#define BUILTIN_VM_CLASS "generic"
#define DEFAULT_CLASS_ANNOTATION "storageclass.kubernetes.io/is-default-class"

/* Creates an object with apiVersion, kind and metadata. Cluster-scoped kinds ignore `namespace`. */
json_t *object_new(KindId kind, const char *namespace, const char *name);

/* Returns the kind of an object or object reference, or NULL if the kind is unknown. */
const Kind *object_kind(const json_t *object);
const char *object_name(const json_t *object);
/* Returns the name, or generateName if there is no name yet. Never NULL. */
const char *object_display_name(const json_t *object);
const char *object_namespace(const json_t *object);
const char *object_uid(const json_t *object);
gint64 object_version(const json_t *object);
void object_set_version(json_t *object, gint64 revision);
const char *object_annotation(const json_t *object, const char *key);
/* Sets an annotation, or removes it if `value` is NULL. */
void object_annotate(json_t *object, const char *key, const char *value);
const char *object_label_value(const json_t *object, const char *key);
/* Copies the `labels` and `annotations` of `source` to the object, replacing those copied by the
 * previous call and keeping all others. The copied keys are recorded in `keys_annotation`. */
void object_sync_metadata(json_t *object, const json_t *source, const char *keys_annotation);
/* Returns a copy whose metadata may be modified. All other fields are shared with the original. */
json_t *object_copy_with_metadata(const json_t *object);
void object_remove_finalizer(json_t *object, const char *finalizer);
gboolean object_has_finalizer(const json_t *object, const char *finalizer);
gboolean object_is_deleting(const json_t *object);
gboolean object_is_paused(const json_t *object);
/* Checks whether status.observedGeneration equals metadata.generation. */
gboolean object_is_observed(const json_t *object);

/* Return an object's unique key, "Kind/namespace/name". */
char *object_key(const json_t *object);
char *object_key_for(KindId kind, const char *namespace, const char *name);

/* Returns the URL path in the object's API version, or its collection's path if it has no name. */
char *object_path(const json_t *object);

/* Returns "virtualmachine/NAME", for messages. Unrelated to metadata.labels. */
char *object_label(const json_t *object);

/* Returns the CLI arguments that identify the object: "virtualmachine/NAME", and -n if needed. */
char *object_arguments(const json_t *object);

/* Returns the sorted GPUClass names in a `gpus` list. The strings are borrowed. */
GPtrArray *object_gpu_class_names(const json_t *gpus);

/* Returns the first object in an array with this kind and name, or NULL. */
json_t *object_find_in(const json_t *objects, KindId kind, const char *name);

/* Returns the entry of a blockDeviceRefs list with the kind and name of `device`, or NULL. */
json_t *object_find_device(const json_t *references, const json_t *device);

void object_set_owner(json_t *object, const json_t *owner);
void object_drop_owner(json_t *object, const char *uid);
gboolean object_is_owned_by(const json_t *object, const json_t *owner);
