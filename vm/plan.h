#pragma once

#include "model/cpu_list.h"
#include "model/guest_topology.h"
#include "vm/settings.h"

/* The types Features and Discovery add their features to this model. */
#define CPU_BASE_MODEL "kvm64"

typedef enum {
    BOOTLOADER_BIOS,
    BOOTLOADER_EFI,
    BOOTLOADER_EFI_SECURE,
    BOOTLOADER_COUNT,
} Bootloader;

enum {
    /* Attachments have places of their own on the bus, from "sdaa", so that none ever moves. */
    PLAN_FIRST_ATTACHED_INDEX = 26,
};

/* For reads and writes together. 0 is none. */
typedef struct {
    gint64 iops;
    gint64 bytes_per_s;
} DiskLimits;

typedef struct {
    const char *uid;
    const char *path;
    const char *format;
    const char *base_path; /* NULL unless the disk is an overlay. */
    const char *base_format;
    gboolean read_only;
    gboolean is_cdrom;
    gboolean preallocated;
    gboolean is_shared; /* Other hosts see the file; see vm/libvirt/ownership.h. */
    DiskLimits limits;
    unsigned index;      /* Its place on the SCSI bus. */
    unsigned boot_order; /* 0 for none. */
} PlanDisk;

/* What the host adds to a VirtualMachine. */
typedef struct {
    gboolean kvm;
    const char *dir;    /* The machine's own, for its NVRAM, seed and serial log. */
    const char *bridge; /* NULL for `network`. */
    const char *network;
    const char *shared_cpus; /* NULL unless some of the host's are set aside. */
    unsigned address_bits;
} PlanHost;

/* Everything that the domain XML is made from. It owns its strings. */
typedef struct {
    const char *name;
    const char *uuid;
    const char *hash; /* Of its settings. */
    const char *machine_type;
    PlanHost host;

    unsigned cores;
    CpuTopology topology;
    unsigned cpu_shares;
    gboolean cpu_passthrough;
    const char *cpu_model; /* NULL for the host's. */
    GPtrArray *cpu_features;
    GArray *dedicated_cpus; /* The host's CPU for each vCPU. Empty if they share. */
    gint64 memory_kib;
    gint64 hugepage_kib; /* 0 for none. */
    Headroom headroom;

    Bootloader bootloader;
    const char *loader; /* NULL lets libvirt choose. */
    const char *nvram_template;

    const char *mac;
    GArray *disks;
    GuestTopology *guest_topology; /* NULL until GPUs are chosen. */
    json_t *status;                /* The machine's deviceUIDs, as its status has them. */
    GStringChunk *strings;
} MachinePlan;

/* `vm` has its UID. Its status gives what was recorded before: MAC, machine type and firmware. */
MachinePlan *plan_new(const json_t *vm, const json_t *settings, const PlanHost *host);
void plan_free(MachinePlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MachinePlan, plan_free)

void plan_add_disk(MachinePlan *plan, const PlanDisk *disk);

/* Takes over `guest_topology`, which may be NULL. */
void plan_set_guest_topology(MachinePlan *plan, GuestTopology *guest_topology);

/* After the wiring: gives each vCPU one of `free_cpus`, on its cell's node where there is one. */
void plan_dedicate_cpus(MachinePlan *plan, cpu_set_t free_cpus);

char *plan_domain_name(const json_t *vm);
char *plan_disk_serial(const char *uid);

/* The UID that a device's serial comes from: its own, unless the machine knew it on another host.
 */
const char *plan_device_uid(const json_t *vm_status, const char *uid);

char *plan_seed_path(const char *dir);
char *plan_serial_log_path(const char *dir);

/* NULL for BIOS. Each firmware has its own file, since one's variables do not suit the other. */
char *plan_nvram_path(const char *dir, Bootloader bootloader);
