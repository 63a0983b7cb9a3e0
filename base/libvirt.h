#pragma once

/* GLib's cleanup and error conventions for libvirt, which vm/ and net/ share. */

#include <glib.h>
#include <libvirt/libvirt.h>
#include <libvirt/virterror.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virConnect, virConnectClose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virDomain, virDomainFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virNetwork, virNetworkFree)

/* "cannot ACTION: " and this thread's last libvirt error. Returns FALSE. */
gboolean fail_libvirt(GError **error, const char *action);
