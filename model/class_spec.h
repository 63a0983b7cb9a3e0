#pragma once

#include "api/object.h"

/* The spec of a DVPInstanceClass, as an instance keeps and compares it. */

#define ETCD_DISK_SUFFIX "etcd"

/* A copy of the class's spec, with its GPUs sorted: their order means nothing. */
json_t *class_spec_of(const json_t *class);

/* `old_spec` with those changes of `new_spec` that leave the domain and the disks alone: labels
 * and policies. */
json_t *class_spec_policy_update(const json_t *old_spec, const json_t *new_spec);

/* Whether the two differ in nothing else, once defaults are resolved and sizes are numbers. A disk
 * that names no storage class has `default_storage_class`, which is NULL if that is not known. */
gboolean class_spec_differs_only_in_policy(const json_t *old_spec, const json_t *new_spec,
                                           const char *default_storage_class);

typedef struct {
    char suffix[40]; /* Of the VirtualDisk's name, after the instance's and a dash. */
    char field[48];  /* Its path in the class. */
    json_t *entry;   /* Borrowed from the spec. */
} ClassDisk;

/* A ClassDisk for each, in the guest's order. */
GArray *class_spec_disks(const json_t *spec);

/* In whole MiB, as the disk would have it. */
gint64 class_disk_bytes(const json_t *entry);
const char *class_disk_storage_class(const json_t *entry, const char *default_storage_class);

/* Additional disks are known by their position. If the list gets shorter while a remaining entry
 * changes, this says why that is ambiguous and what to do. Otherwise it gives NULL. */
char *class_spec_ambiguity(const json_t *old_spec, const json_t *new_spec,
                           const char *default_storage_class);

/* Why this version cannot make instances of a valid class, or NULL if it can. */
char *class_spec_blocker(const json_t *class);
