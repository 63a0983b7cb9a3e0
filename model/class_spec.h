/* Normalizes and compares DVPInstanceClass specs, and lists the disks that a spec defines. */
#pragma once

#include "api/object.h"

#define ETCD_DISK_SUFFIX "etcd"

/* Returns a copy of the class's spec with the GPUs sorted, since their order is irrelevant. */
InstanceClassSpec *class_spec_of(const InstanceClass *class);

/* Returns the sorted GPUClass names in a `gpus` list. The strings are borrowed. */
GPtrArray *gpu_class_names(const GpuRefList *gpus);

/* Returns a copy of `old_spec` with the policy-only changes of `new_spec` applied: the labels,
 * annotations and policies that affect neither the domain nor the disks. */
InstanceClassSpec *class_spec_policy_update(const InstanceClassSpec *old_spec,
                                            const InstanceClassSpec *new_spec);

/* Checks that the specs differ at most by policy-only changes, after resolving defaults and sizes.
 * A disk without a storage class uses `default_storage_class`, which is NULL if unknown. */
gboolean class_spec_differs_only_in_policy(const InstanceClassSpec *old_spec,
                                           const InstanceClassSpec *new_spec,
                                           const char *default_storage_class);

typedef struct {
    char suffix[40];           /* The VirtualDisk is named INSTANCE-SUFFIX. */
    char field[48];            /* The path of the entry in the class. */
    const DiskTemplate *entry; /* Borrowed from the spec. */
} ClassDisk;

/* Returns an array of ClassDisk, in the order that the guest sees the disks. */
GArray *class_spec_disks(const InstanceClassSpec *spec);

/* Returns the entry's size in bytes, rounded up to whole MiB like the disk itself. */
gint64 class_disk_bytes(const DiskTemplate *entry);
const char *class_disk_storage_class(const DiskTemplate *entry, const char *default_storage_class);

/* Additional disks are identified by position, so an edit that both shortens the list and changes a
 * remaining entry is ambiguous. Returns a message for such an edit, and otherwise NULL. */
char *class_spec_ambiguity(const InstanceClassSpec *old_spec, const InstanceClassSpec *new_spec,
                           const char *default_storage_class);

/* Returns why this dvpnode version cannot create instances of a valid class, or NULL if it can. */
char *class_spec_blocker(const InstanceClass *class);
