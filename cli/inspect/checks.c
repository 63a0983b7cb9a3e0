#include "cli/inspect/checks.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "api/quantity.h"
#include "base/error.h"
#include "disks/dir.h"
#include "vm/firmware.h"

enum {
    MIN_LIBVIRT = 9000000,
    MIN_QEMU = 7002000,
};

HostCheck *check_result(CheckResult result, const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return typed_dup(&(HostCheck){ .status = result, .message = message, .fix = fix });
}

static HostCheck *check_configuration(const Snapshot *snapshot)
{
    if (snapshot->config_error)
        return check_result(CHECK_RESULT_FAILED, "Correct the file, then: dvpnode serve --check",
                            "%s; the other checks assume the defaults",
                            snapshot->config_error->message);
    return check_result(CHECK_RESULT_OK, NULL, "valid");
}

static HostCheck *check_socket(const Snapshot *snapshot)
{
    const char *path = snapshot->socket;
    if (snapshot->agent)
        return check_result(CHECK_RESULT_OK, NULL, "the agent answers on %s", path);
    gboolean is_absent = access(path, F_OK) != 0 && errno == ENOENT;
    if (is_absent)
        return check_result(CHECK_RESULT_FAILED, "systemctl enable --now dvpnode.socket dvpnode",
                            "there is no socket %s", path);
    if (error_is(snapshot->agent_error, ERROR_FORBIDDEN) || access(path, W_OK) != 0)
        return check_result(CHECK_RESULT_FAILED,
                            "sudo usermod -aG dvpnode-view $USER, and log in again",
                            "this user may not use %s", path);
    return check_result(CHECK_RESULT_FAILED, "systemctl restart dvpnode; journalctl -u dvpnode",
                        "the agent does not answer on %s", path);
}

static HostCheck *check_version(unsigned long version, unsigned long min, const char *fix)
{
    g_autofree char *text =
        g_strdup_printf("%lu.%lu.%lu", version / 1000000, version / 1000 % 1000, version % 1000);
    if (version >= min)
        return check_result(CHECK_RESULT_OK, NULL, "%s", text);
    return check_result(CHECK_RESULT_FAILED, fix, "%s is older than %lu.%lu", text, min / 1000000,
                        min / 1000 % 1000);
}

static HostCheck *check_libvirt(const Snapshot *snapshot)
{
    if (snapshot->libvirt)
        return check_version(snapshot->libvirt->libvirt_version, MIN_LIBVIRT,
                             "On Debian 12 or later: apt install libvirt-daemon-system");
    return check_result(CHECK_RESULT_FAILED, "systemctl restart libvirtd", "%s",
                        snapshot->libvirt_error->message);
}

static HostCheck *check_qemu(const Snapshot *snapshot)
{
    g_autofree char *qemu_img = g_find_program_in_path("qemu-img");
    if (!qemu_img)
        return check_result(CHECK_RESULT_FAILED, "apt install qemu-utils", "qemu-img is missing");
    if (!snapshot->libvirt)
        return check_result(CHECK_RESULT_SKIPPED, NULL, "unknown without libvirt");
    if (!snapshot->libvirt->has_q35)
        return check_result(CHECK_RESULT_FAILED, "apt install qemu-system-x86",
                            "libvirt finds no QEMU for x86_64 with the q35 machine type");
    return check_version(snapshot->libvirt->qemu_version, MIN_QEMU,
                         "On Debian 12 or later: apt install qemu-system-x86");
}

static HostCheck *check_firmware(Bootloader bootloader)
{
    static const char *const missing_messages[] = {
        [BOOTLOADER_BIOS] = "SeaBIOS is not installed",
        [BOOTLOADER_EFI] = "no UEFI firmware without Secure Boot is installed",
        [BOOTLOADER_EFI_WITH_SECURE_BOOT] = "no UEFI firmware with enrolled keys is installed",
    };
    g_autofree char *path = firmware_find(bootloader);
    if (path)
        return check_result(CHECK_RESULT_OK, NULL, "%s", path);
    return check_result(CHECK_RESULT_FAILED,
                        bootloader == BOOTLOADER_BIOS ? "apt install --reinstall seabios"
                                                      : "apt install --reinstall ovmf",
                        "%s", missing_messages[bootloader]);
}

static HostCheck *check_bios(const Snapshot *snapshot G_GNUC_UNUSED)
{
    return check_firmware(BOOTLOADER_BIOS);
}

static HostCheck *check_efi(const Snapshot *snapshot G_GNUC_UNUSED)
{
    return check_firmware(BOOTLOADER_EFI);
}

static HostCheck *check_secure_boot(const Snapshot *snapshot G_GNUC_UNUSED)
{
    return check_firmware(BOOTLOADER_EFI_WITH_SECURE_BOOT);
}

/* The next three functions return NULL if they find no problem. */

static HostCheck *check_writable(const char *dir)
{
    struct statvfs system;
    g_autofree char *quoted = g_shell_quote(dir);
    g_autofree char *remount =
        g_strdup_printf("mount -o remount,rw $(findmnt -no TARGET -T %s)", quoted);
    if (statvfs(dir, &system) == 0 && system.f_flag & ST_RDONLY)
        return check_result(CHECK_RESULT_FAILED, remount, "%s is on a read-only file system", dir);
    if (dir_require_free_space(dir, 0, NULL))
        return NULL;
    g_autofree char *free = quantity_format_roughly(MAX(dir_free_bytes(dir), 0));
    return check_result(CHECK_RESULT_FAILED,
                        "Free some space; to see what fills it: dvpnode inspect storage",
                        "%s has %s free, so no disk or image can be created", dir, free);
}

static HostCheck *check_class_dir(const Config *config, const StorageClass *class)
{
    const char *dir = config_disk_dir(config, class->parameters.folder);
    g_autoptr(GError) error = NULL;
    if (!dir)
        return check_result(
            CHECK_RESULT_FAILED, "Add it to [storage-folders], then: systemctl reload dvpnode",
            "the configuration lacks the directory of storageclass/%s", object_name(class));
    if (dir_check_marker(dir, &error))
        return check_writable(dir);
    gboolean exists = g_file_test(dir, G_FILE_TEST_IS_DIR);
    g_autofree char *quoted = g_shell_quote(dir);
    g_autofree char *create_fix =
        g_strconcat("mount -a, or for a new directory: mkdir -p ", quoted, NULL);
    return check_result(CHECK_RESULT_FAILED, exists ? "mount -a" : create_fix,
                        "storageclass/%s: %s%s", object_name(class), exists ? error->message : dir,
                        exists ? "" : " does not exist");
}

/* By default, libvirt runs QEMU as a separate user, who must be able to reach the directory. */
static HostCheck *check_traversable(const char *dir)
{
    struct stat info;
    if (stat(dir, &info) == 0 && !(info.st_mode & S_IXOTH)) {
        g_autofree char *quoted = g_shell_quote(dir);
        g_autofree char *fix = g_strconcat("chmod o+x ", quoted, NULL);
        return check_result(CHECK_RESULT_WARNING, fix, "QEMU's user may be unable to traverse %s",
                            dir);
    }
    g_autofree char *parent = g_path_get_dirname(dir);
    return g_str_equal(parent, dir) ? NULL : check_traversable(parent);
}

static HostCheck *check_storage(const Snapshot *snapshot)
{
    const Config *config = snapshot->config;
    const GError *objects_error = snapshot->objects_error;
    if (objects_error && geteuid() != 0)
        return check_result(CHECK_RESULT_SKIPPED, "sudo dvpnode inspect", "%s",
                            objects_error->message);
    if (objects_error)
        return check_result(
            CHECK_RESULT_FAILED,
            error_is(objects_error, ERROR_INVALID)
                ? "apt install dvpnode"
                : "Stop the agent, then: dvpnode restore FILE, or dvpnode restore --empty",
            "%s", objects_error->message);
    if (!g_file_test(config->state_dir, G_FILE_TEST_IS_DIR))
        return check_result(CHECK_RESULT_SKIPPED, NULL, "the agent has not yet created %s",
                            config->state_dir);

    g_autoptr(GPtrArray) classes = inspect_snapshot_list(snapshot, KIND_STORAGE_CLASS);
    HostCheck *problem = check_writable(config->state_dir);
    for (guint i = 0; !problem && i < classes->len; i++)
        problem = check_class_dir(config, classes->pdata[i]);
    g_autoptr(GList) dirs = g_hash_table_get_values(config->disk_dirs);
    for (GList *each = dirs; !problem && each; each = each->next)
        problem = check_traversable(each->data);
    return problem
               ? problem
               : check_result(CHECK_RESULT_OK, NULL, "every directory exists and has free space");
}

static const struct {
    const char *name;
    HostCheck *(*run)(const Snapshot *snapshot);
} checks[] = {
    { "configuration", check_configuration },
    { "socket", check_socket },
    { "libvirt", check_libvirt },
    { "qemu", check_qemu },
    { "kvm", check_kvm },
    { "iommu", check_iommu },
    { "interrupt-remapping", check_interrupt_remapping },
    { "vfio", check_vfio },
    { "firmware-bios", check_bios },
    { "firmware-efi", check_efi },
    { "firmware-secure-boot", check_secure_boot },
    { "cgroups", check_cgroups },
    { "network", check_network },
    { "storage", check_storage },
};

HostCheckList *checks_run(const Snapshot *snapshot)
{
    HostCheckList *results = g_new0(HostCheckList, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        g_autoptr(HostCheck) result = checks[i].run(snapshot);
        text_set(&result->name, checks[i].name);
        list_append(results, result);
    }
    return results;
}
