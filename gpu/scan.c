#include "gpu/scan.h"

#include <glib-unix.h>
#include <libudev.h>

#include "base/error.h"
#include "base/file.h"

/* The flags in sysfs's `resource`. */
enum {
    RESOURCE_IO = 0x100,
    RESOURCE_PREFETCHABLE = 0x2000,
    RESOURCE_64_BITS = 0x100000,
};

typedef struct udev Udev;
typedef struct udev_device UdevDevice;
typedef struct udev_enumerate UdevEnumerate;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Udev, udev_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UdevDevice, udev_device_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UdevEnumerate, udev_enumerate_unref)

struct PciMonitor {
    Udev *udev;
    struct udev_monitor *events;
    guint source;
    void (*changed)(gpointer data);
    gpointer data;
};

static gint64 read_number(UdevDevice *device, const char *name, gint64 fallback)
{
    const char *text = udev_device_get_sysattr_value(device, name);
    return text ? g_ascii_strtoll(text, NULL, 0) : fallback;
}

static char *read_link_basename(UdevDevice *device, const char *name)
{
    g_autofree char *path = g_build_filename(udev_device_get_syspath(device), name, NULL);
    g_autofree char *target = g_file_read_link(path, NULL);
    return target ? g_path_get_basename(target) : NULL;
}

static void read_bars(UdevDevice *device, PciBar *bars)
{
    char *text = (char *)udev_device_get_sysattr_value(device, "resource");
    for (size_t i = 0; text && i < PCI_BAR_COUNT; i++) {
        guint64 start = g_ascii_strtoull(text, &text, 16);
        guint64 end = g_ascii_strtoull(text, &text, 16);
        guint64 flags = g_ascii_strtoull(text, &text, 16);
        gboolean wide = flags & RESOURCE_PREFETCHABLE && flags & RESOURCE_64_BITS;
        if (end > start)
            bars[i] = (PciBar){ flags & RESOURCE_IO ? BAR_IO
                                : wide              ? BAR_MEM64_PREFETCH
                                                    : BAR_MEM32,
                                end - start + 1 };
    }
}

/* Intel's IOMMU reports its width in bits 16 to 21 of `cap`. AMD's translates all 64 bits. */
static unsigned read_iommu_bits(const char *syspath)
{
    g_autofree char *text = file_read_in(syspath, "iommu/intel-iommu/cap");
    return text ? (unsigned)(g_ascii_strtoull(text, NULL, 16) >> 16 & 0x3f) + 1 : 0;
}

static PciFunction *read_function(UdevDevice *device)
{
    /* Uses the last root bus in the path, because a Volume Management Device has one below it. */
    const char *sysfs_path = device ? g_strrstr(udev_device_get_syspath(device), "/pci") : NULL;
    if (!sysfs_path || !strchr(sysfs_path + 1, '/'))
        return NULL;
    PciFunction *function = pci_function_new(
        sysfs_path + 1, (guint16)read_number(device, "vendor", 0),
        (guint16)read_number(device, "device", 0), (guint16)(read_number(device, "class", 0) >> 8));
    g_autofree char *group = read_link_basename(device, "iommu_group");
    g_autofree char *first_virtual = read_link_basename(device, "virtfn0");
    function->syspath = g_strdup(udev_device_get_syspath(device));
    function->numa_node = (int)MAX(read_number(device, "numa_node", PCI_UNKNOWN), PCI_UNKNOWN);
    function->iommu_group = group ? (int)g_ascii_strtoll(group, NULL, 10) : PCI_UNKNOWN;
    function->iommu_bits = read_iommu_bits(function->syspath);
    function->driver = read_link_basename(device, "driver");
    function->physical_function = read_link_basename(device, "physfn");
    function->has_virtual_functions = first_virtual != NULL;
    function->boot_display = read_number(device, "boot_vga", 0) == 1;
    read_bars(device, function->bars);
    return function;
}

static GPtrArray *list_devices(Udev *udev, UdevEnumerate *query)
{
    GPtrArray *devices =
        g_ptr_array_new_with_free_func((GDestroyNotify)(void (*)(void))udev_device_unref);
    udev_enumerate_scan_devices(query);
    struct udev_list_entry *entry;
    udev_list_entry_foreach (entry, udev_enumerate_get_list_entry(query)) {
        UdevDevice *device = udev_device_new_from_syspath(udev, udev_list_entry_get_name(entry));
        if (device)
            g_ptr_array_add(devices, device);
    }
    return devices;
}

GPtrArray *scan_functions(void)
{
    g_autoptr(Udev) udev = udev_new();
    g_autoptr(UdevEnumerate) query = udev_enumerate_new(udev);
    udev_enumerate_add_match_subsystem(query, "pci");
    g_autoptr(GPtrArray) devices = list_devices(udev, query);
    GPtrArray *functions = g_ptr_array_new_with_free_func((GDestroyNotify)pci_function_free);
    for (guint i = 0; i < devices->len; i++) {
        PciFunction *function = read_function(devices->pdata[i]);
        if (function)
            g_ptr_array_add(functions, function);
    }
    return functions;
}

PciFunction *scan_function(const char *address)
{
    g_autoptr(Udev) udev = udev_new();
    g_autoptr(UdevDevice) device = udev_device_new_from_subsystem_sysname(udev, "pci", address);
    return read_function(device);
}

GStrv scan_device_nodes(const PciFunction *function)
{
    g_autoptr(GStrvBuilder) nodes = g_strv_builder_new();
    g_autoptr(Udev) udev = udev_new();
    g_autoptr(UdevDevice) parent = udev_device_new_from_syspath(udev, function->syspath);
    if (!parent)
        return g_strv_builder_end(nodes);

    g_autoptr(UdevEnumerate) query = udev_enumerate_new(udev);
    udev_enumerate_add_match_parent(query, parent);
    g_autoptr(GPtrArray) devices = list_devices(udev, query);
    for (guint i = 0; i < devices->len; i++) {
        /* A mediated device below the function has its own IOMMU group. */
        g_autofree char *group = read_link_basename(devices->pdata[i], "iommu_group");
        g_autofree char *vfio = g_strconcat("/dev/vfio/", group, NULL);
        if (group)
            g_strv_builder_add(nodes, vfio);
        if (udev_device_get_devnode(devices->pdata[i]))
            g_strv_builder_add(nodes, udev_device_get_devnode(devices->pdata[i]));
    }
    return g_strv_builder_end(nodes);
}

/* A failed read may mean that the socket overflowed, so it also counts as a change. */
static gboolean on_event(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    PciMonitor *monitor = data;
    udev_device_unref(udev_monitor_receive_device(monitor->events));
    monitor->changed(monitor->data);
    return G_SOURCE_CONTINUE;
}

PciMonitor *pci_monitor_new(void (*changed)(gpointer data), gpointer data, GError **error)
{
    PciMonitor *monitor = g_new(PciMonitor, 1);
    *monitor = (PciMonitor){ .udev = udev_new(), .changed = changed, .data = data };
    monitor->events = udev_monitor_new_from_netlink(monitor->udev, "udev");
    if (!monitor->events ||
        udev_monitor_filter_add_match_subsystem_devtype(monitor->events, "pci", NULL) < 0 ||
        udev_monitor_enable_receiving(monitor->events) < 0) {
        fail_errno(error, "cannot listen to udev");
        pci_monitor_free(monitor);
        return NULL;
    }
    monitor->source =
        g_unix_fd_add(udev_monitor_get_fd(monitor->events), G_IO_IN, on_event, monitor);
    return monitor;
}

void pci_monitor_free(PciMonitor *monitor)
{
    g_clear_handle_id(&monitor->source, g_source_remove);
    udev_monitor_unref(monitor->events);
    udev_unref(monitor->udev);
    g_free(monitor);
}
