/* The five phases of libvirt's migration protocol, version 3. virDomainMigrate3 calls them in
 * sequence, over connections to both libvirtds. Here each agent calls its own side's phases, so
 * that no peer has access to libvirtd, and the switchover can be committed between two phases. */
#pragma once

#include "vm/libvirt/handle.h"

/* The name in the certificate of each host's QEMU. */
#define QEMU_TLS_NAME "qemu.dvpnode.invalid"

typedef struct {
    unsigned flags;
    virTypedParameter *values;
    int count, capacity;
} PhaseParams;

/* Returns the parameters of a live migration over TLS. It copies the disks of `xml` that have these
 * serials, without their backing files. */
PhaseParams phase_params_new(xmlDoc *xml, GStrv copied_serials, gboolean forced);
void phase_params_add(PhaseParams *params, const char *name, const char *text);
void phase_params_clear(PhaseParams *params);

/* A phase reads the other side's last cookie from `cookie`, and replaces it with its own. */
char *phase_begin(virDomain *domain, const PhaseParams *params, char **cookie, GError **error);
/* Returns QEMU's port, or 0. Until phase_finish, closing the connection stops that QEMU. */
int phase_prepare(virConnect *connection, const PhaseParams *params, char **cookie, GError **error);
gboolean phase_perform(virDomain *domain, const PhaseParams *params, char **cookie, GError **error);
virDomain *phase_finish(virConnect *connection, const PhaseParams *params, char **cookie,
                        GError **error);
gboolean phase_confirm(virDomain *domain, const PhaseParams *params, GError **error);
