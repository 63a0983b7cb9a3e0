/* The table of host checks, and those of software and storage. */
#include "cli/inspect/checks.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "api/quantity.h"
#include "base/error.h"
#include "disks/dir.h"
#include "vm/firmware.h"

enum {
    LEAST_LIBVIRT = 9000000,
    LEAST_QEMU = 7002000,
};

json_t *check_result(CheckResult result, const char *fix, const char *format, ...)
{
    static const char *const names[] = { "ok", "skipped", "warning", "failed" };
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_t *check = json_pack("{s:s}", "status", names[result]);
    json_put_text(check, "message", message);
    json_put_text(check, "fix", fix);
    return check;
}

static json_t *check_configuration(const Evidence *evidence)
{
    if (evidence->config_error)
        return check_result(CHECK_FAILED, "Correct the file, then: dvpnode serve --check",
                            "%s; the other checks assume the defaults",
                            evidence->config_error->message);
    return check_result(CHECK_OK, NULL, "valid");
}

static json_t *check_socket(const Evidence *evidence)
{
    const char *path = evidence->socket;
    if (evidence->agent)
        return check_result(CHECK_OK, NULL, "the agent answers on %s", path);
    gboolean is_absent = access(path, F_OK) != 0 && errno == ENOENT;
    if (is_absent)
        return check_result(CHECK_FAILED, "systemctl enable --now dvpnode.socket dvpnode",
                            "there is no socket %s", path);
    if (error_is(evidence->agent_error, ERROR_FORBIDDEN) || access(path, W_OK) != 0)
        return check_result(CHECK_FAILED, "sudo usermod -aG dvpnode-view $USER, and log in again",
                            "this user may not use %s", path);
    return check_result(CHECK_FAILED, "systemctl restart dvpnode; journalctl -u dvpnode",
                        "the agent does not answer on %s", path);
}

static json_t *check_version(unsigned long version, unsigned long least, const char *fix)
{
    g_autofree char *text =
        g_strdup_printf("%lu.%lu.%lu", version / 1000000, version / 1000 % 1000, version % 1000);
    if (version >= least)
        return check_result(CHECK_OK, NULL, "%s", text);
    return check_result(CHECK_FAILED, fix, "%s is older than %lu.%lu", text, least / 1000000,
                        least / 1000 % 1000);
}

static json_t *check_libvirt(const Evidence *evidence)
{
    if (evidence->libvirt)
        return check_version(evidence->libvirt->libvirt_version, LEAST_LIBVIRT,
                             "On Debian 12 or later: apt install libvirt-daemon-system");
    return check_result(CHECK_FAILED, "systemctl restart libvirtd", "%s",
                        evidence->libvirt_error->message);
}

static json_t *check_qemu(const Evidence *evidence)
{
    g_autofree char *qemu_img = g_find_program_in_path("qemu-img");
    if (!qemu_img)
        return check_result(CHECK_FAILED, "apt install qemu-utils", "qemu-img is missing");
    if (!evidence->libvirt)
        return check_result(CHECK_SKIPPED, NULL, "unknown without libvirt");
    if (!evidence->libvirt->has_q35)
        return check_result(CHECK_FAILED, "apt install qemu-system-x86",
                            "libvirt finds no QEMU for x86_64 with the q35 machine");
    return check_version(evidence->libvirt->qemu_version, LEAST_QEMU,
                         "On Debian 12 or later: apt install qemu-system-x86");
}

static json_t *check_firmware(Bootloader bootloader)
{
    static const char *const lacks[] = {
        [BOOTLOADER_BIOS] = "SeaBIOS is not installed",
        [BOOTLOADER_EFI] = "no UEFI firmware without Secure Boot is installed",
        [BOOTLOADER_EFI_SECURE] = "no UEFI firmware with enrolled keys is installed",
    };
    g_autofree char *path = firmware_find(bootloader);
    if (path)
        return check_result(CHECK_OK, NULL, "%s", path);
    return check_result(CHECK_FAILED,
                        bootloader == BOOTLOADER_BIOS ? "apt install --reinstall seabios"
                                                      : "apt install --reinstall ovmf",
                        "%s", lacks[bootloader]);
}

static json_t *check_bios(const Evidence *evidence G_GNUC_UNUSED)
{
    return check_firmware(BOOTLOADER_BIOS);
}

static json_t *check_efi(const Evidence *evidence G_GNUC_UNUSED)
{
    return check_firmware(BOOTLOADER_EFI);
}

static json_t *check_secure_boot(const Evidence *evidence G_GNUC_UNUSED)
{
    return check_firmware(BOOTLOADER_EFI_SECURE);
}

/* Each of these gives NULL if it finds nothing wrong. */

static json_t *check_writable(const char *folder)
{
    struct statvfs system;
    g_autofree char *quoted = g_shell_quote(folder);
    g_autofree char *remount =
        g_strdup_printf("mount -o remount,rw $(findmnt -no TARGET -T %s)", quoted);
    if (statvfs(folder, &system) == 0 && system.f_flag & ST_RDONLY)
        return check_result(CHECK_FAILED, remount, "%s is on a read-only file system", folder);
    if (folder_require_room(folder, 0, NULL))
        return NULL;
    g_autofree char *free = quantity_format_roughly(MAX(folder_free_bytes(folder), 0));
    return check_result(CHECK_FAILED,
                        "Free some space; to see what fills it: dvpnode inspect storage",
                        "%s has %s free, so no disk or image can be made", folder, free);
}

static json_t *check_class_folder(const Config *config, const json_t *class)
{
    const char *folder = config_disk_folder(config, json_text_at(class, "parameters.folder"));
    g_autoptr(GError) error = NULL;
    if (!folder)
        return check_result(
            CHECK_FAILED, "Add it to [storage-folders], then: systemctl reload dvpnode",
            "the configuration lacks the folder of storageclass/%s", object_name(class));
    if (folder_check_mark(folder, &error))
        return check_writable(folder);
    gboolean is_there = g_file_test(folder, G_FILE_TEST_IS_DIR);
    g_autofree char *quoted = g_shell_quote(folder);
    g_autofree char *make = g_strconcat("mount -a, or for a new folder: mkdir -p ", quoted, NULL);
    return check_result(CHECK_FAILED, is_there ? "mount -a" : make, "storageclass/%s: %s%s",
                        object_name(class), is_there ? error->message : folder,
                        is_there ? "" : " does not exist");
}

/* QEMU runs as a user of its own, unless libvirt is told otherwise. */
static json_t *check_passable(const char *folder)
{
    struct stat facts;
    if (stat(folder, &facts) == 0 && !(facts.st_mode & S_IXOTH)) {
        g_autofree char *quoted = g_shell_quote(folder);
        g_autofree char *fix = g_strconcat("chmod o+x ", quoted, NULL);
        return check_result(CHECK_WARNING, fix, "QEMU's user may be unable to pass through %s",
                            folder);
    }
    g_autofree char *parent = g_path_get_dirname(folder);
    return g_str_equal(parent, folder) ? NULL : check_passable(parent);
}

static json_t *check_storage(const Evidence *evidence)
{
    const Config *config = evidence->config;
    const GError *unread = evidence->objects_error;
    if (unread && geteuid() != 0)
        return check_result(CHECK_SKIPPED, "sudo dvpnode inspect", "%s", unread->message);
    if (unread)
        return check_result(
            CHECK_FAILED,
            error_is(unread, ERROR_INVALID)
                ? "apt install dvpnode"
                : "Stop the agent, then: dvpnode restore FILE, or dvpnode restore --empty",
            "%s", unread->message);
    if (!g_file_test(config->state_dir, G_FILE_TEST_IS_DIR))
        return check_result(CHECK_SKIPPED, NULL, "the agent has yet to make %s", config->state_dir);

    g_autoptr(GPtrArray) classes = evidence_list(evidence, KIND_STORAGE_CLASS);
    json_t *trouble = check_writable(config->state_dir);
    for (guint i = 0; !trouble && i < classes->len; i++)
        trouble = check_class_folder(config, classes->pdata[i]);
    g_autoptr(GList) folders = g_hash_table_get_values(config->disk_folders);
    for (GList *each = folders; !trouble && each; each = each->next)
        trouble = check_passable(each->data);
    return trouble ? trouble : check_result(CHECK_OK, NULL, "every folder is there and has room");
}

static const struct {
    const char *name;
    json_t *(*run)(const Evidence *evidence);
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

json_t *checks_run(const Evidence *evidence)
{
    json_t *results = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        json_t *result = json_pack("{s:s}", "name", checks[i].name);
        json_object_update_new(result, checks[i].run(evidence));
        json_array_append_new(results, result);
    }
    return results;
}
