/* API objects as generated structs, and names that several layers share.
 *
 * Every kind's struct starts like Object. A parameter of type AnyObject or MutableObject accepts a
 * pointer to any of them, and has it as an Object in its member `object`. as_vm() and the like cast
 * back, assert the kind, and pass NULL through. Objects are reference counted. */
#pragma once

#include "api/typed.h"

#define DEFAULT_NAMESPACE "default"
#define PAUSED_ANNOTATION "dvpnode.io/paused"
#define HOST_NAME_LABEL "kubernetes.io/hostname"
#define UID_PATTERN "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
#define LOCAL_PROVISIONER "dvpnode.io/local"
#define BUILTIN_STORAGE_CLASS "local"
#define BUILTIN_VM_CLASS "generic"
#define DEFAULT_CLASS_ANNOTATION "storageclass.kubernetes.io/is-default-class"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OBJECT_CAST(Type, info, ...)                                                               \
    ((__typeof__(_Generic((__VA_ARGS__), Object *                                                  \
                          : (Type *)0, gpointer                                                    \
                          : (Type *)0, default                                                     \
                          : (const Type *)0)))object_check_type(__VA_ARGS__, &info))
// NOLINTEND(bugprone-macro-parentheses)
gpointer object_check_type(AnyObject any, const TypeInfo *type);
/* Casts a pointer to any kind up to an Object, for a variable or a return value. */
const Object *as_object(AnyObject any);

/* Creates an object with apiVersion, kind and metadata. Cluster-scoped kinds ignore `namespace`. */
Object *object_new(KindId kind, const char *namespace, const char *name);
/* The same for a kind that need not be in `kinds`. */
Object *object_new_of_kind(const Kind *kind, const char *namespace, const char *name);
/* These accept NULL, as does object_unref. A copy may be modified, and is cheap. */
Object *object_ref(AnyObject any);
Object *object_copy(AnyObject any);
gboolean object_equal(AnyObject a, AnyObject b);

/* Returns NULL unless `json` is of a known kind. Does not validate it. */
Object *object_from_json(const json_t *json);
json_t *object_to_json(AnyObject any);
/* Returns an empty array that owns a reference to each of its objects. */
GPtrArray *object_array_new(void);
/* Converts a JSON array, such as a list's `items`, skipping unknown kinds. */
GPtrArray *object_array_from_json(const json_t *items);

/* These accept NULL, for which they return NULL, 0 or FALSE. */
const Kind *object_kind(AnyObject any);
const char *object_name(AnyObject any);
const char *object_namespace(AnyObject any);
const char *object_uid(AnyObject any);
gint64 object_version(AnyObject any);
const char *object_annotation(AnyObject any, const char *key);
const char *object_label_value(AnyObject any, const char *key);
gboolean object_has_finalizer(AnyObject any, const char *finalizer);
gboolean object_is_deleting(AnyObject any);
gboolean object_is_paused(AnyObject any);
gboolean object_is_owned_by(AnyObject any, AnyObject owner);

/* Checks whether status.observedGeneration equals metadata.generation. TRUE for NULL. */
gboolean object_is_observed(AnyObject any);

/* Sets an annotation, or removes it if `value` is NULL. */
void object_annotate(MutableObject any, const char *key, const char *value);
/* Copies labels and annotations to the object, replacing those copied by the previous call and
 * keeping all others. The copied keys are recorded in `keys_annotation`. */
void object_sync_metadata(MutableObject any, const TextMap *labels, const TextMap *annotations,
                          const char *keys_annotation);
void object_set_owner(MutableObject any, AnyObject owner);
void object_drop_owner(MutableObject any, const char *uid);
/* Replaces the whole status with that of `from`, which has the same type or is NULL. */
void object_set_status(MutableObject any, AnyObject from);
void object_set_all_but_status(MutableObject any, AnyObject from);
gboolean object_same_status(AnyObject a, AnyObject b);
/* Compares everything but the metadata and the status. Both have the same kind. */
gboolean object_same_spec(AnyObject a, AnyObject b);

/* Return an object's unique key, "Kind/namespace/name". */
char *object_key(AnyObject any);
char *object_key_for(KindId kind, const char *namespace, const char *name);

/* Returns the URL path of the object, or of its collection if it has no name. */
char *object_path(AnyObject any);

/* Returns "virtualmachine/NAME", for messages. Unrelated to metadata.labels. */
char *object_label(AnyObject any);

/* Returns the CLI arguments that identify the object: "virtualmachine/NAME", and -n if needed. */
char *object_arguments(AnyObject any);
char *object_arguments_for(const Kind *kind, const char *namespace, const char *name);

/* Returns the first object in an array with this kind and name, or NULL. */
Object *object_find_in(const GPtrArray *objects, KindId kind, const char *name);
