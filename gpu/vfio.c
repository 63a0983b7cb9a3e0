#include "gpu/vfio.h"

#include <fcntl.h>
#include <gio/gio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "gpu/processes.h"
#include "gpu/scan.h"
#include "gpu/sysfs.h"

#define DRIVERS "/sys/bus/pci/drivers"
#define NO_OVERRIDE "(null)"

VfioBinding *vfio_binding_new(const char *dir, const char *boot_id, unsigned timeout_s)
{
    VfioBinding *binding = g_new(VfioBinding, 1);
    *binding = (VfioBinding){ g_strdup(dir), boot_id, timeout_s,
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    return binding;
}

void vfio_binding_free(VfioBinding *binding)
{
    g_free(binding->dir);
    g_hash_table_unref(binding->faults);
    g_free(binding);
}

static void add_fault(VfioBinding *binding, const PciFunction *function, const GError *error)
{
    g_hash_table_insert(binding->faults, g_strdup(function->address), g_strdup(error->message));
}

static gboolean write_in(const VfioBinding *binding, const char *dir, const char *name,
                         const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    return sysfs_write(path, text, binding->timeout_s, error);
}

static gboolean unbind(const VfioBinding *binding, const PciFunction *function, GError **error)
{
    return !function->driver ||
           write_in(binding, function->syspath, "driver/unbind", function->address, error);
}

static gboolean bind_to(const VfioBinding *binding, const PciFunction *function, const char *driver,
                        GError **error)
{
    g_autofree char *dir = g_build_filename(DRIVERS, driver, NULL);
    return write_in(binding, dir, "bind", function->address, error);
}

static gboolean is_driver_loaded(const char *driver)
{
    g_autofree char *dir = g_build_filename(DRIVERS, driver, NULL);
    return g_file_test(dir, G_FILE_TEST_IS_DIR);
}

/* A card that has fallen off the bus reads as all ones. So do the IDs of a healthy virtual
 * function, which is why the class is read too. */
static gboolean check_alive(const PciFunction *function, GError **error)
{
    g_autofree char *path = g_build_filename(function->syspath, "config", NULL);
    g_auto(Descriptor) config = open(path, O_RDONLY | O_CLOEXEC);
    guint32 header[3] = { 0 };
    if (config < 0 || read(config, header, sizeof header) < 0)
        return fail_errno(error, "cannot read %s", path);
    return (header[0] & header[1] & header[2]) != G_MAXUINT32 ||
           fail(error, ERROR_FAILED, "its configuration space reads as all ones");
}

static SavedDriver *read_saved_driver(const VfioBinding *binding, const PciFunction *function)
{
    g_autofree char *text = file_read_in(binding->dir, function->address);
    g_autoptr(json_t) json = text ? json_loads(text, 0, NULL) : NULL;
    g_autoptr(SavedDriver) saved = g_new0(SavedDriver, 1);
    typed_from_json(saved, json);
    return g_strcmp0(saved->boot_id, binding->boot_id) == 0 &&
                   g_strcmp0(saved->pci_id, function->id) == 0
               ? g_steal_pointer(&saved)
               : NULL;
}

/* An existing file is kept, because it has the driver from before an interrupted bind. */
static gboolean save_driver(const VfioBinding *binding, const PciFunction *function, GError **error)
{
    g_autoptr(SavedDriver) existing = read_saved_driver(binding, function);
    if (existing)
        return TRUE;
    g_autofree char *override = file_read_in(function->syspath, "driver_override");
    SavedDriver driver = {
        .boot_id = binding->boot_id,
        .pci_id = function->id,
        .driver = function->driver,
        .override = override && !g_str_equal(override, NO_OVERRIDE) ? override : "",
    };
    g_autoptr(json_t) saved = typed_to_json(&driver);
    g_autofree char *text = json_print(saved);
    g_autofree char *path = g_build_filename(binding->dir, function->address, NULL);
    return g_file_set_contents(path, text, -1, error);
}

static gboolean load_vfio(GError **error)
{
    g_autofree char *stderr_text = NULL;
    char *argv[] = { "modprobe", VFIO_DRIVER, NULL };
    return is_driver_loaded(VFIO_DRIVER) ||
           (g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN, NULL,
                         NULL, NULL, &stderr_text, NULL, error) &&
            (is_driver_loaded(VFIO_DRIVER) ||
             fail(error, ERROR_FAILED,
                  "cannot load the module " VFIO_DRIVER "; try `sudo modprobe " VFIO_DRIVER "`: %s",
                  g_strstrip(stderr_text))));
}

/* Uses driver_override, because new_id would capture every card of the same model. */
static gboolean bind_to_vfio(const VfioBinding *binding, const PciFunction *function,
                             GError **error)
{
    return pci_is_on_vfio(function) ||
           (load_vfio(error) && save_driver(binding, function, error) &&
            write_in(binding, function->syspath, "driver_override", VFIO_DRIVER, error) &&
            unbind(binding, function, error) && bind_to(binding, function, VFIO_DRIVER, error));
}

/* Some functions cannot be reset, and an operator may have disabled a reset method that hangs. */
static gboolean reset(const VfioBinding *binding, const PciFunction *function, GError **error)
{
    g_autofree char *path = g_build_filename(function->syspath, "reset", NULL);
    g_autofree char *methods = file_read_in(function->syspath, "reset_method");
    if (!g_file_test(path, G_FILE_TEST_EXISTS) || (methods && !*methods) ||
        (sysfs_write(path, "1", binding->timeout_s, error) && check_alive(function, error)))
        return TRUE;
    g_prefix_error(error, "its reset failed: ");
    return FALSE;
}

static gboolean check_idle(const GPtrArray *functions, GError **error)
{
    g_autoptr(GHashTable) processes = gpu_find_processes(functions);
    for (guint i = 0; i < functions->len; i++) {
        const char *address = ((PciFunction *)functions->pdata[i])->address;
        const char *process = g_hash_table_lookup(processes, address);
        if (process)
            return fail(error, ERROR_FAILED, "%s is busy: %s", address, process);
    }
    return TRUE;
}

static GPtrArray *rescan(const GPtrArray *functions, GError **error)
{
    g_autoptr(GPtrArray) fresh = g_ptr_array_new_with_free_func((GDestroyNotify)pci_function_free);
    for (guint i = 0; i < functions->len; i++) {
        const PciFunction *expected = functions->pdata[i];
        g_autoptr(PciFunction) function = scan_function(expected->address);
        if (!function || !g_str_equal(function->id, expected->id) ||
            !g_str_equal(function->bus_path, expected->bus_path)) {
            fail(error, ERROR_FAILED, "the device %s is gone from %s", expected->id,
                 expected->address);
            return NULL;
        }
        g_ptr_array_add(fresh, g_steal_pointer(&function));
    }
    return g_steal_pointer(&fresh);
}

static gboolean check_alive_step(const VfioBinding *binding G_GNUC_UNUSED,
                                 const PciFunction *function, GError **error)
{
    return check_alive(function, error);
}

gboolean vfio_bind(VfioBinding *binding, const GPtrArray *functions, GError **error)
{
    /* A reset can affect a card's other functions, so all are rebound before any is reset. */
    static const struct {
        gboolean (*run)(const VfioBinding *binding, const PciFunction *function, GError **error);
        gboolean is_device_fault;
    } steps[] = { { check_alive_step, TRUE }, { bind_to_vfio, FALSE }, { reset, TRUE } };

    g_autoptr(GPtrArray) fresh = rescan(functions, error);
    if (!fresh || !check_idle(fresh, error))
        return FALSE;
    for (size_t step = 0; step < G_N_ELEMENTS(steps); step++) {
        for (guint i = 0; i < fresh->len; i++) {
            const PciFunction *function = fresh->pdata[i];
            GError *failure = NULL;
            if (steps[step].run(binding, function, &failure))
                continue;
            if (steps[step].is_device_fault || error_is(failure, ERROR_EXPIRED))
                add_fault(binding, function, failure);
            g_propagate_prefixed_error(error, failure,
                                       "cannot prepare %s for passthrough: ", function->address);
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean unbind_from_vfio(const VfioBinding *binding, const PciFunction *function,
                                 const SavedDriver *saved, GError **error)
{
    return check_alive(function, error) &&
           (!pci_is_on_vfio(function) || unbind(binding, function, error)) &&
           write_in(binding, function->syspath, "driver_override", saved->override, error);
}

/* Leaves the function alone if someone has bound it to a host driver in the meantime. */
static gboolean restore_driver(const VfioBinding *binding, const PciFunction *function,
                               const SavedDriver *saved, GError **error)
{
    const char *driver = saved->driver;
    return !driver || !is_driver_loaded(driver) ||
           (function->driver && !pci_is_on_vfio(function)) ||
           bind_to(binding, function, driver, error);
}

static gboolean remove_saved_driver(const VfioBinding *binding, const char *address, GError **error)
{
    g_autofree char *path = g_build_filename(binding->dir, address, NULL);
    return g_hash_table_contains(binding->faults, address) || file_remove(path, error);
}

gboolean vfio_unbind(VfioBinding *binding, const char *const *addresses, GError **error)
{
    /* A host driver cannot bind while vfio-pci has another function of the group open. */
    static gboolean (*const steps[])(const VfioBinding *, const PciFunction *, const SavedDriver *,
                                     GError **) = { unbind_from_vfio, restore_driver };

    g_autoptr(GPtrArray) to_restore =
        g_ptr_array_new_with_free_func((GDestroyNotify)pci_function_free);
    g_autoptr(GPtrArray) on_vfio = g_ptr_array_new();
    g_autoptr(GPtrArray) saved_drivers =
        g_ptr_array_new_with_free_func((GDestroyNotify)typed_free_saved_driver);
    for (const char *const *address = addresses; *address; address++) {
        g_autoptr(PciFunction) function = scan_function(*address);
        SavedDriver *saved = function ? read_saved_driver(binding, function) : NULL;
        if (!saved)
            continue;
        g_ptr_array_add(saved_drivers, saved);
        if (pci_is_on_vfio(function))
            g_ptr_array_add(on_vfio, function);
        g_ptr_array_add(to_restore, g_steal_pointer(&function));
    }
    if (!check_idle(on_vfio, error))
        return FALSE;

    for (size_t step = 0; step < G_N_ELEMENTS(steps); step++) {
        for (guint i = 0; i < to_restore->len; i++) {
            const PciFunction *function = to_restore->pdata[i];
            g_autoptr(GError) failure = NULL;
            if (g_hash_table_contains(binding->faults, function->address) ||
                steps[step](binding, function, saved_drivers->pdata[i], &failure))
                continue;
            g_prefix_error(&failure, "it could not be returned to its driver: ");
            add_fault(binding, function, failure);
        }
    }
    for (const char *const *address = addresses; *address; address++)
        if (!remove_saved_driver(binding, *address, error))
            return FALSE;
    return TRUE;
}
