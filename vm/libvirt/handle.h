#pragma once

#include "base/json.h"
#include "base/xml.h"
#include "vm/libvirt/connection.h"

#define MARK "/domain/metadata/dvpnode:machine"

/* One of our domains, with its XML as it was when it was found. */
typedef struct {
    virDomain *domain; /* NULL if libvirt does not know it. */
    xmlDoc *xml;
} Found;

/* A domain that lacks our mark is an error. */
gboolean found_by_uuid(virConnect *connection, const char *uuid, Found *found, GError **error);
/* So is one that is off. */
gboolean found_running(virConnect *connection, const char *uuid, Found *found, GError **error);
void found_clear(Found *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Found, found_clear)

gboolean found_is_active(const Found *found);
gboolean found_has_guest_agent(const Found *found);
GStrv found_disk_serials(const Found *found);

gboolean found_attach(const Found *found, const char *xml, const char *action, GError **error);

/* libvirt's own calls would wait for ever for a guest's agent that has answered once. The limit
 * lasts for the run. Setting it rewrites libvirt's status file, so it has no place in a look. */
void domain_limit_guest_waits(virDomain *domain);

/* Takes over `arguments`, which may be NULL. Gives NULL if the agent refuses or is silent. */
json_t *found_ask_guest(const Found *found, const char *command, json_t *arguments, int patience_s);
