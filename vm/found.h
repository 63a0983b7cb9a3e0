#pragma once

#include "vm/connection.h"
#include "vm/xml.h"

#define MARK "/domain/metadata/dvpnode:machine"

/* One of our domains, with its XML as it was when it was found. */
typedef struct {
    virDomain *domain; /* NULL if libvirt does not know it. */
    xmlDoc *xml;
} Found;

/* A domain that lacks our mark is an error. */
gboolean found_by_uuid(virConnect *connection, const char *uuid, Found *found, GError **error);
void found_clear(Found *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Found, found_clear)

gboolean found_is_active(const Found *found);
gboolean found_has_guest_agent(const Found *found);
