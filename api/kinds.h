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

typedef struct {
    const char *name;
    const char *group;       /* Empty for Kubernetes' core group. */
    const char *versions[3]; /* The first is the one that is stored. */
    const char *plural;
    const char *short_name;
    KindId id;
    gboolean namespaced;
} Kind;

extern const Kind kinds[KIND_COUNT];

const Kind *kind_by_name(const char *name);

gboolean kind_is_image(KindId kind);
gboolean kind_takes_uploads(KindId kind);
/* Only the agent writes it. */
gboolean kind_is_read_only(KindId kind);

/* What a person types: the name, the plural or the short name in any case, perhaps with a group. */
const Kind *kind_by_alias(const char *alias, GError **error);

/* `version` NULL is the stored one. */
char *kind_api_version(const Kind *kind, const char *version);

/* The kind's own string for the version in "group/version", or NULL if it has no such version. */
const char *kind_find_version(const Kind *kind, const char *api_version);

json_t *kind_schema(const Kind *kind, const char *version);

/* The URL path. `version`, `namespace` and `name` may be NULL. */
char *kind_path(const Kind *kind, const char *version, const char *namespace, const char *name);

/* "virtualmachine/NAME", as the command takes and prints it. */
char *kind_label(const Kind *kind, const char *name);
