/* Lists the host's PCI functions that are assigned to libvirt domains. */
#pragma once

#include "vm/libvirt/connection.h"

/* A PCI function in a domain's live XML or in its persistent definition. */
typedef struct {
    char *address;
    char *domain_name;
    char domain_uuid[VIR_UUID_STRING_BUFLEN];
} Hostdev;

/* Returns the Hostdevs of all domains, including those that dvpnode does not own. */
GPtrArray *hostdevs_list(virConnect *connection, GError **error);
