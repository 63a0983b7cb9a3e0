#pragma once

#include "vm/libvirt/connection.h"

/* A PCI function of the host that a domain has, now or in its definition. */
typedef struct {
    char *address;
    char *domain_name;
    char domain_uuid[VIR_UUID_STRING_BUFLEN];
} Hostdev;

/* Of every domain, ours and others'. */
GPtrArray *hostdevs_list(virConnect *connection, GError **error);
