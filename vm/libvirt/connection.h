#pragma once

#include "base/libvirt.h"

/* Every call that takes a connection waits for libvirtd, so only workers make them. */

/* Puts libvirt's events on GLib's main context. Call it once, before any connection. */
void connection_setup(void);

virConnect *connection_open(const char *uri, GError **error);

/* The same, but a thread's calls share one, which lasts until the thread ends or
 * connection_drop_per_thread is called. Opening takes as long as a look at a domain. */
virConnect *connection_open_per_thread(const char *uri, GError **error);
void connection_drop_per_thread(void);

virConnect *connection_open_read_only(const char *uri, GError **error);

typedef struct {
    uid_t uid;
    gid_t gid;
} QemuUser;

QemuUser connection_qemu_user(virConnect *connection);

GPtrArray *connection_list_domains(virConnect *connection, GError **error);
