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

/* An object with its apiVersion, kind and metadata. Cluster-scoped kinds ignore `namespace`. */
json_t *object_new(KindId kind, const char *namespace, const char *name);

/* Also for a reference that has a `kind`. NULL for a kind that dvpnode does not know. */
const Kind *object_kind(const json_t *object);
const char *object_name(const json_t *object);
/* The name, or for want of one the prefix that it is to be generated from. Never NULL. */
const char *object_display_name(const json_t *object);
const char *object_namespace(const json_t *object);
const char *object_uid(const json_t *object);
gint64 object_version(const json_t *object);
void object_set_version(json_t *object, gint64 revision);
const char *object_annotation(const json_t *object, const char *key);
/* NULL removes it. */
void object_annotate(json_t *object, const char *key, const char *value);
const char *object_label_value(const json_t *object, const char *key);
/* Gives it the `labels` and `annotations` of `source` in place of those that it last got in this
 * way, whose keys it lists in an annotation. Others stay. */
void object_sync_metadata(json_t *object, const json_t *source, const char *keys_annotation);
/* A copy whose metadata may be changed. It shares the rest with the original. */
json_t *object_copy_with_metadata(const json_t *object);
void object_remove_finalizer(json_t *object, const char *finalizer);
gboolean object_has_finalizer(const json_t *object, const char *finalizer);
gboolean object_is_deleting(const json_t *object);
gboolean object_is_paused(const json_t *object);
/* Whether the status has taken in the last edit. */
gboolean object_is_observed(const json_t *object);

/* "Kind/namespace/name": unique among objects. */
char *object_key(const json_t *object);
char *object_key_for(KindId kind, const char *namespace, const char *name);

/* Its URL path, in its own API version. Without a name, the path of its collection. */
char *object_path(const json_t *object);

/* "virtualmachine/NAME" */
char *object_label(const json_t *object);

/* The arguments that name the object to the command: its label, and -n where that is needed. */
char *object_arguments(const json_t *object);

/* The class names in a list of `gpus`, sorted, and borrowed from it. */
GPtrArray *object_gpu_class_names(const json_t *gpus);

/* The first of a list of objects with this kind and name, or NULL. */
json_t *object_find_in(const json_t *objects, KindId kind, const char *name);

/* The entry of a list of blockDeviceRefs with the kind and name of `device`, or NULL. */
json_t *object_find_device(const json_t *references, const json_t *device);

void object_set_owner(json_t *object, const json_t *owner);
void object_drop_owner(json_t *object, const char *uid);
gboolean object_is_owned_by(const json_t *object, const json_t *owner);
