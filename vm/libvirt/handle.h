#pragma once

#include "base/json.h"
#include "base/xml.h"
#include "vm/libvirt/connection.h"

#define MARK "/domain/metadata/dvpnode:machine"

/* One of our domains, with its XML as it was when it was found. */
typedef struct {
    virDomain *domain; /* NULL if libvirt does not know it. */
    xmlDoc *xml;
} DomainHandle;

/* A domain that lacks our mark is an error. */
gboolean handle_lookup(virConnect *connection, const char *uuid, DomainHandle *handle,
                       GError **error);
/* So is one that is off. */
gboolean handle_lookup_running(virConnect *connection, const char *uuid, DomainHandle *handle,
                               GError **error);
void handle_clear(DomainHandle *handle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DomainHandle, handle_clear)

gboolean handle_is_active(const DomainHandle *handle);
gboolean handle_has_guest_agent(const DomainHandle *handle);
GStrv handle_disk_serials(const DomainHandle *handle);

gboolean handle_attach_device(const DomainHandle *handle, const char *xml, const char *action,
                              GError **error);

/* libvirt's own calls would wait for ever for a guest's agent that has answered once. The limit
 * lasts for the run. Setting it rewrites libvirt's status file, so it has no place in a look. */
void domain_set_agent_timeout(virDomain *domain);

/* Takes over `arguments`, which may be NULL. Gives NULL if the agent refuses or is silent. */
json_t *handle_guest_agent_command(const DomainHandle *handle, const char *command,
                                   json_t *arguments, int patience_s);
