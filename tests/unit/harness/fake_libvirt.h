/* A libvirtd in memory, behind the agent's Driver. Its guests take an address BOOT_S after their
 * start, and from then on power off SHUTDOWN_S after the power button. It aborts the test if two
 * running domains share a writable disk or an address. It has no GPUs and no backup jobs.
 *
 * Call these only while no worker runs, as is the case between the calls of harness.h. */
#pragma once

#include "agent/host/driver.h"

enum {
    BOOT_S = 10,
    SHUTDOWN_S = 3,
};

typedef struct {
    char *uuid;
    char *name; /* Without the namespace. */
    gboolean is_defined;
    unsigned edits; /* Of the definition. */
    DomainState state;
    ShutoffReason shutoff_reason;
    gboolean io_error;
    unsigned starts, button_presses;

    /* Of the current or last run. */
    char *settings_digest;
    char *mac;
    unsigned vcpus, cpu_shares;
    gint64 memory_kib;
    GHashTable *disks; /* The path of each serial, or NULL if the disk is read-only. */
    gboolean has_booted;
    gint64 boots_at_us, powers_off_at_us; /* 0 for never. */
} FakeDomain;

/* A test may set any of these at any time. */
typedef struct {
    /* Asked at each start. A guest that does not boot also ignores the power button. */
    gboolean (*boots)(const MachinePlan *plan);
    gboolean ignores_power_button;
    const char *start_error, *resize_error;
    gboolean is_disk_full; /* A guest that is resumed pauses again. */
} FakeFaults;

extern FakeFaults fake_faults;
extern const Driver fake_driver;

void fake_libvirt_start(void);
void fake_libvirt_stop(void);

/* While libvirtd is down, every call fails and events are lost. Guests keep running. */
void fake_libvirt_set_down(gboolean is_down);
/* Ends every guest without an event. */
void fake_libvirt_lose_power(void);

/* Returns the domains that are defined or running, by name. */
GPtrArray *fake_domains(void);
/* Returns NULL if there is none. */
FakeDomain *fake_domain(const char *name);

typedef enum {
    GUEST_POWERS_OFF,
    GUEST_PANICS,
    GUEST_FILLS_DISK,
    GUEST_WATCHDOG_FIRES,
    QEMU_GETS_SIGTERM,
    QEMU_GETS_SIGKILL,
    VIRSH_START,
    VIRSH_DESTROY,
    VIRSH_SUSPEND,
    VIRSH_RESUME,
    VIRSH_UNDEFINE,
    VIRSH_EDIT,
} FakeIncident;

/* Changes the domain behind the agent's back, and queues the events that libvirt would send. */
void fake_domain_suffer(const char *name, FakeIncident incident);
