#pragma once

#include "api/kinds.h"

#define DEFAULT_NAMESPACE "default"
#define LOCAL_PROVISIONER "dvpnode.io/local"

/* An object with its apiVersion, kind and metadata. Cluster-scoped kinds ignore `namespace`. */
json_t *object_new(KindId kind, const char *namespace, const char *name);

const Kind *object_kind(const json_t *object);
const char *object_name(const json_t *object);
const char *object_namespace(const json_t *object);
const char *object_uid(const json_t *object);
const char *object_annotation(const json_t *object, const char *key);
gboolean object_is_deleting(const json_t *object);
gboolean object_is_paused(const json_t *object);

/* "Kind/namespace/name": unique among objects. */
char *object_key(const json_t *object);
char *object_key_for(KindId kind, const char *namespace, const char *name);

/* "virtualmachine/NAME" */
char *object_label(const json_t *object);

/* The arguments that name the object to the command: its label, and -n where that is needed. */
char *object_arguments(const json_t *object);

void object_set_owner(json_t *object, const json_t *owner);
gboolean object_is_owned_by(const json_t *object, const json_t *owner);
