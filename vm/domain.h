#pragma once

#include "vm/connection.h"
#include "vm/plan.h"

/* Domains are found by UUID. One that lacks our mark is an error, and is never touched. Each call
 * can be made twice. */

typedef enum {
    DOMAIN_OFF, /* Or not defined. */
    DOMAIN_STARTING,
    DOMAIN_RUNNING,
    DOMAIN_PAUSED,
} DomainState;

typedef struct {
    DomainState state;
    gboolean powered_off; /* The guest ended its last run itself, as far as libvirt remembers. */
    gboolean io_error;
    gboolean agent_connected;
    /* These describe the running domain, and may be NULL. */
    char *plan_hash;
    char *loader;
    char *nvram_template;
    char *address;
    gboolean kvm;
} DomainFacts;

void domain_facts_clear(DomainFacts *facts);

/* With a `mac`, it asks the guest's agent and the host's ARP table for that NIC's address. */
gboolean domain_observe(virConnect *connection, const char *uuid, const char *mac,
                        DomainFacts *facts, GError **error);

/* Defines the domain anew and starts it, unless it runs already. `prepare` is called first, once it
 * is certain that the domain is off. */
gboolean domain_start(virConnect *connection, const MachinePlan *plan,
                      gboolean (*prepare)(virConnect *connection, gpointer data, GError **error),
                      gpointer data, GError **error);

gboolean domain_press_power_button(virConnect *connection, const char *uuid, GError **error);
gboolean domain_power_off(virConnect *connection, const char *uuid, GError **error);

/* Makes libvirt forget a domain that is off. It removes no file. */
gboolean domain_undefine(virConnect *connection, const char *uuid, GError **error);
