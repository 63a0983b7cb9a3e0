#pragma once

#include "vm/libvirt/connection.h"
#include "vm/plan.h"
#include "vm/state.h"

/* Domains are found by UUID. One that lacks our mark is an error, and is never touched. Each call
 * can be made twice. */

typedef struct {
    DomainState state;
    ShutoffReason end;
    char *log_tail;
    char *definition; /* A digest of what `virsh start` would start, or NULL if there is none. */
    unsigned long libvirt_version;

    /* These describe the running domain, and may be NULL. */
    char *plan_hash;
    char *shape; /* What can be changed while it runs, as phrases with commas between. */
    GStrv disk_serials;
    char *loader;
    char *nvram_template;
    char *address;
    gint64 memory_kib;
    gboolean kvm;
    gboolean io_error;
    gboolean agent_connected;
    gint64 cpu_demand_ns; /* Used or waited for, since its start. */
    gint64 measured_us;
} DomainInfo;

typedef struct {
    const char
        *address_of;  /* A MAC to ask the guest's agent or the host's ARP table for, or NULL. */
    const char *name; /* Finds QEMU's log, also when libvirt has forgotten the domain. */
    gboolean cpu_demand;
} DomainQuery;

void domain_info_clear(DomainInfo *info);
gboolean domain_observe(virConnect *connection, const char *uuid, const DomainQuery *questions,
                        DomainInfo *info, GError **error);

/* Defines the domain anew and starts it, unless it runs already. `prepare` is called first, once it
 * is certain that the domain is off. */
gboolean domain_start(virConnect *connection, const MachinePlan *plan,
                      gboolean (*prepare)(virConnect *connection, gpointer data, GError **error),
                      gpointer data, GError **error);

gboolean domain_press_power_button(virConnect *connection, const char *uuid, GError **error);
gboolean domain_power_off(virConnect *connection, const char *uuid, GError **error);
gboolean domain_resume(virConnect *connection, const char *uuid, GError **error);

/* Makes libvirt forget a domain that is off. It removes no file. */
gboolean domain_undefine(virConnect *connection, const char *uuid, GError **error);
