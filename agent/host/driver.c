#include "agent/host/driver.h"

#include <gio/gio.h>

#include "net/reservation.h"
#include "vm/libvirt/ownership.h"
#include "vm/libvirt/resize.h"
#include "vm/libvirt/storage.h"

static void on_leases_changed(FileListener *listener)
{
    listener->leases_changed(listener->data);
}

static void on_definition_changed(FileListener *listener, GFile *file)
{
    g_autofree char *name = g_file_get_basename(file);
    if (!g_str_has_suffix(name, ".xml"))
        return;
    *strrchr(name, '.') = '\0';
    listener->definition_changed(name, listener->data);
}

static void add_monitor(GPtrArray *monitors, const char *path, GCallback on_changed,
                        FileListener *listener)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GFile) dir = g_file_new_for_path(path);
    GFileMonitor *monitor = g_file_monitor_directory(dir, 0, NULL, &error);
    if (!monitor) {
        g_warning("cannot watch %s: %s", path, error->message);
        return;
    }
    g_signal_connect_swapped(monitor, "changed", on_changed, listener);
    g_ptr_array_add(monitors, monitor);
}

static GPtrArray *watch_files(FileListener *listener)
{
    GPtrArray *monitors = g_ptr_array_new_with_free_func(g_object_unref);
    add_monitor(monitors, NETWORK_LEASE_DIR, G_CALLBACK(on_leases_changed), listener);
    /* libvirt sends no event for most edits, but it saves each one in one of these directories. */
    add_monitor(monitors, "/etc/libvirt/qemu", G_CALLBACK(on_definition_changed), listener);
    add_monitor(monitors, "/run/libvirt/qemu", G_CALLBACK(on_definition_changed), listener);
    return monitors;
}

Driver driver_for_libvirt(const char *uri)
{
    connection_setup();
    return (Driver){
        .uri = uri,
        .open = connection_open,
        .open_per_thread = connection_open_per_thread,
        .drop_per_thread = connection_drop_per_thread,

        .subscribe = subscription_open,
        .is_subscribed = subscription_is_alive,
        .unsubscribe = subscription_close,
        .abandon_subscription = subscription_abandon,
        .watch_files = watch_files,

        .read_guest_support = guest_support_read,
        .list_hostdevs = hostdevs_list,
        .read_usage = usage_read,

        .read_info = domain_read_info,
        .start = domain_start,
        .press_power_button = domain_press_power_button,
        .destroy = domain_destroy,
        .resume = domain_resume,
        .undefine = domain_undefine,
        .resize = domain_resize,
        .online_memory = domain_online_memory,

        .chown_disk = ownership_chown_disk,
        .plug_disks = domain_plug_disks,
        .unplug_disks = domain_unplug_disks,
        .grow_disk = domain_grow_disk,
        .limit_disk = domain_limit_disk,
        .take_backup = backup_take,
        .abandon_backup = backup_abandon,

        .reconcile_network = network_reconcile,
        .reserve_address = network_reserve,
        .release_address = reservation_release,
        .read_leases = network_leases,
    };
}

virConnect *driver_open(const Driver *driver, GError **error)
{
    return driver->open(driver->uri, error);
}
