/* Takes a read-only snapshot of libvirt's capabilities and domains, for diagnostics. */
#pragma once

#include "base/xml.h"
#include "vm/libvirt/connection.h"

typedef struct {
    const char *state; /* Running, Paused, Panicked or Off. */
    xmlDoc *xml;
} DomainView;

typedef struct {
    unsigned long libvirt_version;
    unsigned long qemu_version; /* 0 if there is no QEMU. */
    gboolean has_q35;
    gboolean has_kvm;
    GHashTable *domains; /* A DomainView for each UUID. */
    GPtrArray *hostdevs; /* NULL unless `with_hostdevs` was set. */
} Overview;

/* Blocks on libvirtd with no timeout. */
Overview *overview_read(virConnect *connection, gboolean with_hostdevs, GError **error);
void overview_free(Overview *overview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overview, overview_free)

/* Reads a domain from libvirtd's status file, for use when libvirtd does not respond. Returns NULL
 * if the file is unreadable or belongs to a domain with another UUID. */
DomainView *domain_view_from_files(const char *name, const char *uuid);
void domain_view_free(DomainView *view);
