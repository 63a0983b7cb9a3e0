#pragma once

#include "base/xml.h"
#include "vm/libvirt/connection.h"

/* One read-only look at libvirt, for diagnosis. */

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
    GPtrArray *hostdevs; /* NULL unless they were asked for. */
} Overview;

/* It waits for libvirtd without a limit. */
Overview *overview_read(virConnect *connection, gboolean with_hostdevs, GError **error);
void overview_free(Overview *overview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overview, overview_free)

/* From the files that libvirtd keeps of a running domain, for when it does not answer. NULL if they
 * cannot be read, or are of a domain with another UUID. */
DomainView *domain_view_from_files(const char *name, const char *uuid);
void domain_view_free(DomainView *view);
