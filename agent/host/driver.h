/* The calls that the controllers make to libvirt, as a table, so that a test can supply another
 * one. Each is documented at the function that driver_for_libvirt puts in its place. */
#pragma once

#include "net/network.h"
#include "vm/libvirt/backup.h"
#include "vm/libvirt/cpu_model.h"
#include "vm/libvirt/domain.h"
#include "vm/libvirt/hostdevs.h"
#include "vm/libvirt/subscription.h"
#include "vm/libvirt/usage.h"

/* The changes for which libvirt sends no event. Called on the main thread. */
typedef struct {
    void (*leases_changed)(gpointer data);
    void (*definition_changed)(const char *domain_name, gpointer data);
    gpointer data;
} FileListener;

/* A call that takes a URI or a connection blocks, so only workers may make it. */
typedef struct Driver {
    const char *uri;
    virConnect *(*open)(const char *uri, GError **error);
    virConnect *(*open_per_thread)(const char *uri, GError **error);
    void (*drop_per_thread)(void);

    Subscription *(*subscribe)(const char *uri, ConnectionListener *listener, GError **error);
    gboolean (*is_subscribed)(const Subscription *subscription);
    void (*unsubscribe)(Subscription *subscription);
    void (*abandon_subscription)(Subscription *subscription);
    /* Calls the listener until the returned array is freed. */
    GPtrArray *(*watch_files)(FileListener *listener);

    GuestSupport *(*read_guest_support)(virConnect *connection, gboolean kvm, GError **error);
    GPtrArray *(*list_hostdevs)(virConnect *connection, GError **error);
    GHashTable *(*read_usage)(virConnect *connection, GError **error);

    gboolean (*read_info)(virConnect *connection, const char *uuid, const DomainQuery *query,
                          DomainInfo *info, GError **error);
    gboolean (*start)(virConnect *connection, const MachinePlan *plan, DomainPrepare prepare,
                      gpointer data, GError **error);
    gboolean (*press_power_button)(virConnect *connection, const char *uuid, GError **error);
    gboolean (*destroy)(virConnect *connection, const char *uuid, GError **error);
    gboolean (*resume)(virConnect *connection, const char *uuid, GError **error);
    gboolean (*undefine)(virConnect *connection, const char *uuid, GError **error);
    gboolean (*resize)(virConnect *connection, const MachinePlan *plan, GError **error);
    void (*online_memory)(virConnect *connection, const char *uuid);

    gboolean (*chown_disk)(virConnect *connection, const PlanDisk *disk, GError **error);
    gboolean (*plug_disks)(virConnect *connection, const MachinePlan *plan, GError **error);
    gboolean (*unplug_disks)(virConnect *connection, const MachinePlan *plan, GError **error);
    gboolean (*grow_disk)(virConnect *connection, const char *uuid, const char *path,
                          gint64 size_bytes, GError **error);
    gboolean (*limit_disk)(virConnect *connection, const char *uuid, const char *path,
                           DiskLimits limits, GError **error);
    gboolean (*take_backup)(virConnect *connection, Backup *backup, GError **error);
    gboolean (*abandon_backup)(virConnect *connection, const Backup *backup, GError **error);

    gboolean (*reconcile_network)(virConnect *connection, const Network *network,
                                  const NetworkRequest *request, NetworkOutcome *outcome,
                                  GError **error);
    gboolean (*reserve_address)(virConnect *connection, const Network *network, const char *mac,
                                const char *address, GError **error);
    gboolean (*release_address)(const Network *network, const char *mac, const char *address,
                                GError **error);
    GHashTable *(*read_leases)(virConnect *connection, const Network *network, GError **error);
} Driver;

/* Call it once. `uri` must outlive the driver. */
Driver driver_for_libvirt(const char *uri);

virConnect *driver_open(const Driver *driver, GError **error);
