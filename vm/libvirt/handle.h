/* Looks up a domain and verifies that dvpnode owns it. Also provides common operations on the
 * domain and its guest agent. */
#pragma once

#include "base/json.h"
#include "base/xml.h"
#include "vm/libvirt/connection.h"

#define DOMAIN_METADATA_XPATH "/domain/metadata/dvpnode:machine"

/* A domain, with its XML at the time of the lookup. */
typedef struct {
    virDomain *domain; /* NULL if the domain does not exist. */
    xmlDoc *xml;
} DomainHandle;

/* Fails if the domain exists but lacks dvpnode's ownership metadata. */
gboolean handle_lookup(virConnect *connection, const char *uuid, DomainHandle *handle,
                       GError **error);
/* Like handle_lookup, but also fails unless the domain is running. */
gboolean handle_lookup_running(virConnect *connection, const char *uuid, DomainHandle *handle,
                               GError **error);
void handle_clear(DomainHandle *handle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DomainHandle, handle_clear)

gboolean handle_is_active(const DomainHandle *handle);
gboolean handle_has_guest_agent(const DomainHandle *handle);
GStrv handle_disk_serials(const DomainHandle *handle);
/* Like xml_query, with a path that is relative to the disk with this serial. */
char *handle_query_disk(const DomainHandle *handle, const char *serial, const char *path);

gboolean handle_attach_device(const DomainHandle *handle, const char *xml, const char *action,
                              GError **error);

/* Sets the guest agent timeout until the domain stops. Without one, libvirt's own calls wait
 * forever for an agent that has responded once. This rewrites libvirt's status file, so do not call
 * it on every refresh. */
void domain_set_guest_agent_timeout(virDomain *domain);

/* Takes ownership of `arguments`, which may be NULL. Returns NULL if the guest agent rejects the
 * command or does not respond. */
json_t *handle_guest_agent_command(const DomainHandle *handle, const char *command,
                                   json_t *arguments, int timeout_s);

/* Takes ownership of `arguments`. Returns FALSE unless QEMU accepts the command. libvirt marks the
 * domain as tainted, so use this only where it has no call of its own. */
gboolean handle_monitor_command(const DomainHandle *handle, const char *command, json_t *arguments);
