#pragma once

#include "api/wiring.h"
#include "base/json.h"

typedef enum {
    BOOTLOADER_BIOS,
    BOOTLOADER_EFI,
    BOOTLOADER_EFI_SECURE,
    BOOTLOADER_COUNT,
} Bootloader;

typedef struct {
    const char *uid;
    const char *path;
    const char *format;
    const char *base_path; /* NULL unless the disk is an overlay. */
    const char *base_format;
    gboolean read_only;
    unsigned boot_order; /* 0 for none. */
} PlanDisk;

/* What the host adds to a VirtualMachine. */
typedef struct {
    gboolean kvm;
    const char *folder; /* The machine's own, for its NVRAM, seed and serial log. */
    const char *bridge; /* NULL for `network`. */
    const char *network;
} PlanHost;

/* Everything that the domain XML is made from. It owns its strings. */
typedef struct {
    const char *name;
    const char *uuid;
    const char *machine_type;
    PlanHost host;

    unsigned cores;
    CpuTopology topology;
    unsigned cpu_shares;
    gboolean cpu_passthrough;
    gint64 memory_kib;

    Bootloader bootloader;
    const char *loader; /* NULL lets libvirt choose. */
    const char *nvram_template;

    const char *mac;
    GArray *disks;
    const char *gpu_classes; /* Sorted, each after a space. */
    Wiring *wiring;          /* NULL until GPUs are chosen. */
    GStringChunk *strings;
} MachinePlan;

/* `vm` has its UID. Its status gives what was recorded before: MAC, machine type and firmware. */
MachinePlan *plan_new(const json_t *vm, const json_t *vm_class, const PlanHost *host);
void plan_free(MachinePlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MachinePlan, plan_free)

void plan_add_disk(MachinePlan *plan, const PlanDisk *disk);

/* Takes over `wiring`, which may be NULL. */
void plan_set_wiring(MachinePlan *plan, Wiring *wiring);

/* Covers only what the user asked for, so that a new agent or QEMU does not change it. */
char *plan_hash(const MachinePlan *plan);

gint64 plan_memory_kib(const json_t *vm);
unsigned plan_cpu_shares(unsigned guaranteed_millicpu);
char *plan_disk_serial(const char *uid);

char *plan_seed_path(const char *folder);
char *plan_serial_log_path(const char *folder);

/* NULL for BIOS. Each firmware has its own file, since one's variables do not suit the other. */
char *plan_nvram_path(const char *folder, Bootloader bootloader);
