/* A MachinePlan holds all the inputs of a VM's domain XML: its settings, its devices and the
 * host's configuration. This module also names the domain and the VM's files. */
#pragma once

#include "model/cpu_list.h"
#include "model/guest_topology.h"
#include "vm/pci_slots.h"
#include "vm/settings.h"

/* The CPU types Features and Discovery add their features to this model. */
#define CPU_BASE_MODEL "kvm64"

enum {
    /* Attachments use their own range of indexes, from "sdaa", so their addresses never change. */
    PLAN_FIRST_ATTACHED_INDEX = 26,
    PLAN_MAIN_NIC_ID = 1,
};

/* I/O limits for reads and writes combined. 0 means unlimited. */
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
    gboolean is_shared; /* On storage shared between hosts; see vm/libvirt/ownership.h. */
    DiskLimits limits;
    unsigned index;      /* The LUN on the SCSI bus. */
    unsigned boot_order; /* 0 for none. */
} PlanDisk;

typedef struct {
    unsigned id;        /* Unique in the VM, and the same for the NIC's life. */
    const char *mac;    /* NULL lets libvirt choose. */
    const char *bridge; /* NULL to use `network`. */
    const char *network;
} PlanNic;

/* The inputs that come from the host rather than from the VirtualMachine. */
typedef struct {
    gboolean kvm;
    const char *dir;         /* The VM's directory, for its NVRAM, seed and serial log. */
    const char *shared_cpus; /* The CPUs that are not dedicated, or NULL if no CPU is dedicated. */
    unsigned address_bits;
} PlanHost;

/* The plan owns all of its strings. */
typedef struct {
    const char *name;
    const char *uuid;
    const char *settings_digest; /* The digest of the VM's settings. */
    const char *machine_type;
    PlanHost host;

    unsigned cores;
    CpuTopology topology;
    unsigned cpu_shares;
    gboolean cpu_passthrough;
    const char *cpu_model; /* NULL for the host's model. */
    GPtrArray *cpu_features;
    GArray *dedicated_cpus; /* The host CPU of each vCPU. Empty if the VM uses shared CPUs. */
    gint64 memory_kib;
    gint64 hugepage_kib; /* 0 for none. */
    Headroom headroom;

    Bootloader bootloader;
    const char *loader; /* NULL lets libvirt choose. */
    const char *nvram_template;

    GArray *disks;
    GArray *nics;
    GuestTopology *guest_topology; /* NULL until GPUs are chosen. */
    PciSlotList pci_slots, stored_pci_slots;
    TextMap device_uids;
    GStringChunk *strings;
} MachinePlan;

/* Creates a plan without disks, NICs or GPUs. `vm` must have a UID. The machine type, firmware and
 * PCI slots are taken from its status, if recorded there. */
MachinePlan *plan_new(const Vm *vm, const Settings *settings, const PlanHost *host);
void plan_free(MachinePlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MachinePlan, plan_free)

void plan_add_disk(MachinePlan *plan, const PlanDisk *disk);
void plan_add_nic(MachinePlan *plan, const PlanNic *nic);

/* Returns the name under which the NIC has its PCI slot. */
char *plan_nic_device(const PlanNic *nic);

/* Takes ownership of `guest_topology`, which may be NULL. */
void plan_set_guest_topology(MachinePlan *plan, GuestTopology *guest_topology);

/* Pins each vCPU to one of `free_cpus`, preferring the host node of the vCPU's NUMA cell. Call it
 * after plan_set_guest_topology. */
void plan_dedicate_cpus(MachinePlan *plan, cpu_set_t free_cpus);

char *plan_domain_name(const Vm *vm);
char *plan_disk_serial(const char *uid);

/* Returns the UID from which a device's serial is derived. That is `uid`, unless the device had a
 * different UID on a host that the VM migrated from. */
const char *plan_device_uid(const VmStatus *status, const char *uid);

char *plan_seed_path(const char *dir);
char *plan_serial_log_path(const char *dir);

/* Returns NULL for BIOS. Each firmware has its own file, as their variables are incompatible. */
char *plan_nvram_path(const char *dir, Bootloader bootloader);
