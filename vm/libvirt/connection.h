/* Opens connections to libvirtd. Every function that takes a connection blocks on libvirtd, so the
 * agent calls them only from worker threads. */
#pragma once

#include "base/libvirt.h"

/* Dispatches libvirt's events on GLib's main context. Call it once, before opening a connection. */
void connection_setup(void);

virConnect *connection_open(const char *uri, GError **error);

/* Like connection_open, but reuses one connection per thread, because opening one takes as long as
 * domain_read_info. It stays open until the thread exits or calls connection_drop_per_thread. */
virConnect *connection_open_per_thread(const char *uri, GError **error);
void connection_drop_per_thread(void);

virConnect *connection_open_read_only(const char *uri, GError **error);

typedef struct {
    uid_t uid;
    gid_t gid;
} QemuUser;

QemuUser connection_qemu_user(virConnect *connection);

GPtrArray *connection_list_domains(virConnect *connection, GError **error);
