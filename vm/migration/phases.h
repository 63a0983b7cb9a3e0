#pragma once

#include "vm/libvirt/handle.h"

/* The five phases of libvirt's migration protocol, version 3. virDomainMigrate3 calls them in a
 * row, over connections to both libvirtds. Here each agent calls those of its own side, so that no
 * peer reaches a libvirtd and the handover can be stored between two phases. */

/* The name in the certificate of each host's QEMU. */
#define QEMU_TLS_NAME "qemu.dvpnode.invalid"

typedef struct {
    unsigned flags;
    virTypedParameter *values;
    int count, capacity;
} PhaseParams;

/* Live and encrypted. It copies the disks of `xml` that have these serials, without their bases. */
PhaseParams phase_params_new(xmlDoc *xml, GStrv copied_serials, gboolean forced);
void phase_params_add(PhaseParams *params, const char *name, const char *text);
void phase_params_clear(PhaseParams *params);

/* Each takes the other side's last cookie in `cookie`, and leaves its own there. */
char *phase_begin(virDomain *domain, const PhaseParams *params, char **cookie, GError **error);
/* Returns the port that QEMU listens on, or 0. QEMU ends with the connection, until the finish. */
int phase_prepare(virConnect *connection, const PhaseParams *params, char **cookie, GError **error);
gboolean phase_perform(virDomain *domain, const PhaseParams *params, char **cookie, GError **error);
virDomain *phase_finish(virConnect *connection, const PhaseParams *params, char **cookie,
                        GError **error);
gboolean phase_confirm(virDomain *domain, const PhaseParams *params, GError **error);

/* Who QEMU runs as. It must be able to read its key, and to keep a shared disk. */