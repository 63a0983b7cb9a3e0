/* The table of API kinds, with their names, groups, versions, schemas and URL paths. */
#pragma once

#include "base/json.h"

typedef enum {
    KIND_INSTANCE_CLASS,
    KIND_INSTANCE,
    KIND_VM,
    KIND_DISK,
    KIND_IMAGE,
    KIND_CLUSTER_IMAGE,
    KIND_VM_CLASS,
    KIND_SECRET,
    KIND_EVENT,
    KIND_STORAGE_CLASS,
    KIND_GPU_CLASS,
    KIND_GPU_QUARANTINE,
    KIND_HOST,
    KIND_VM_OPERATION,
    KIND_PRIORITY_CLASS,
    KIND_ATTACHMENT,
    KIND_DISK_SNAPSHOT,
    KIND_VM_ADDRESS,
    KIND_PEER,
    KIND_MIGRATION,
    KIND_INSTANCE_GROUP,
    KIND_COUNT,
} KindId;

typedef struct TypeInfo TypeInfo;

typedef struct {
    const char *name;
    const char *group;       /* Empty for Kubernetes' core group. */
    const char *versions[3]; /* The first is the storage version. */
    const char *plural;
    const char *short_name;
    const TypeInfo *type;
    KindId id;
    gboolean namespaced;
} Kind;

extern const Kind kinds[KIND_COUNT];

const Kind *kind_by_name(const char *name);

gboolean kind_is_image(KindId kind);
gboolean kind_takes_uploads(KindId kind);
/* Checks whether only the agent may write objects of this kind. */
gboolean kind_is_read_only(KindId kind);

/* Looks up a kind as a user types it: by name, plural or short name, in any letter case, with an
 * optional ".group" suffix. */
const Kind *kind_by_alias(const char *alias, GError **error);

/* Returns "group/version". A NULL `version` means the storage version, here and below. */
char *kind_api_version(const Kind *kind, const char *version);

/* Returns the entry of kind->versions that `api_version` names, or NULL. */
const char *kind_find_version(const Kind *kind, const char *api_version);

json_t *kind_schema(const Kind *kind, const char *version);

/* Returns the URL path of an object or collection. `namespace` and `name` may be NULL. */
char *kind_path(const Kind *kind, const char *version, const char *namespace, const char *name);

/* Returns "virtualmachine/NAME", the form that the CLI accepts and prints. */
char *kind_label(const Kind *kind, const char *name);
