/* Queries, starts, stops and undefines a VM's libvirt domain, by UUID. Every call is idempotent. A
 * domain without dvpnode's ownership metadata causes an error and is never touched. */
#pragma once

#include "vm/libvirt/connection.h"
#include "vm/plan.h"
#include "vm/state.h"

typedef struct {
    DomainState state;
    ShutoffReason shutoff_reason;
    char *log_tail;
    char *definition; /* A digest of the persistent definition, or NULL if there is none. */
    unsigned long libvirt_version;

    /* These describe the running domain, and may be NULL. */
    char *settings_digest;
    LiveDomain *live; /* The values that can be changed live. */
    GStrv disk_serials;
    char *loader;
    char *nvram_template;
    char *address;
    gint64 memory_kib;
    gboolean kvm;
    gboolean io_error;
    gboolean guest_agent_connected;
    gint64 cpu_demand_ns; /* CPU time used plus time spent waiting for a CPU, since the start. */
    gint64 measured_us;
} DomainInfo;

typedef struct {
    const char *mac;  /* If set, its IP address is looked up in the guest agent or the ARP table. */
    const char *name; /* The domain's name, to find QEMU's log even if the domain is undefined. */
    gboolean cpu_demand;
} DomainQuery;

void domain_info_clear(DomainInfo *info);
gboolean domain_read_info(virConnect *connection, const char *uuid, const DomainQuery *query,
                          DomainInfo *info, GError **error);

typedef gboolean (*DomainPrepare)(virConnect *connection, gpointer data, GError **error);

/* Redefines the domain and starts it, unless it is already running. `prepare` is called first, once
 * the domain is known to be off. */
gboolean domain_start(virConnect *connection, const MachinePlan *plan, DomainPrepare prepare,
                      gpointer data, GError **error);

gboolean domain_press_power_button(virConnect *connection, const char *uuid, GError **error);
gboolean domain_destroy(virConnect *connection, const char *uuid, GError **error);
gboolean domain_resume(virConnect *connection, const char *uuid, GError **error);

/* Undefines a domain that is off. The VM's disks and NVRAM are kept. */
gboolean domain_undefine(virConnect *connection, const char *uuid, GError **error);
