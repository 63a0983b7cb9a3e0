/* g_autoptr and GError support for libvirt, shared by vm/ and net/. */
#pragma once

#include <glib.h>
#include <libvirt/libvirt.h>
#include <libvirt/virterror.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virConnect, virConnectClose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virDomain, virDomainFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virNetwork, virNetworkFree)

/* Sets `error` to "cannot ACTION: " plus this thread's last libvirt error. Returns FALSE. */
gboolean fail_libvirt(GError **error, const char *action);
