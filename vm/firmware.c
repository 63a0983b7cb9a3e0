#include "vm/firmware.h"

static char *find_bios(void)
{
    static const char *const paths[] = {
        "/usr/share/seabios/bios-256k.bin",
        "/usr/share/qemu/bios-256k.bin",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (g_file_test(paths[i], G_FILE_TEST_IS_REGULAR))
            return g_strdup(paths[i]);
    return NULL;
}

static gboolean is_for_q35(const FirmwareDescriptor *descriptor)
{
    list_foreach (target, &descriptor->targets)
        if (g_strcmp0(target->architecture, "x86_64") == 0 &&
            texts_contain(&target->machines, "pc-q35-*"))
            return TRUE;
    return FALSE;
}

static gboolean is_installed(const FirmwareFile *file)
{
    return file->filename && g_file_test(file->filename, G_FILE_TEST_IS_REGULAR);
}

static gboolean descriptor_matches(const FirmwareDescriptor *descriptor, gboolean secure)
{
    return texts_contain(&descriptor->interface_types, "uefi") && is_for_q35(descriptor) &&
           texts_contain(&descriptor->features, "secure-boot") == secure &&
           texts_contain(&descriptor->features, "enrolled-keys") == secure &&
           is_installed(&descriptor->mapping.executable) &&
           is_installed(&descriptor->mapping.nvram_template);
}

char *firmware_find(Bootloader bootloader)
{
    /* A descriptor in /etc overrides one with the same name in /usr/share. */
    static const char *const dirs[] = { "/usr/share/qemu/firmware", "/etc/qemu/firmware" };
    if (bootloader == BOOTLOADER_BIOS)
        return find_bios();

    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(dirs); i++) {
        g_autoptr(GDir) dir = g_dir_open(dirs[i], 0, NULL);
        for (const char *name; dir && (name = g_dir_read_name(dir));)
            g_hash_table_insert(paths, g_strdup(name), g_build_filename(dirs[i], name, NULL));
    }
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(paths), (GCompareFunc)strcmp);
    for (GList *name = names; name; name = name->next) {
        g_autoptr(json_t) json = json_load_file(g_hash_table_lookup(paths, name->data), 0, NULL);
        g_auto(FirmwareDescriptor) descriptor = { 0 };
        typed_from_json(&descriptor, json);
        if (descriptor_matches(&descriptor, bootloader == BOOTLOADER_EFI_WITH_SECURE_BOOT))
            return g_strdup(descriptor.mapping.executable.filename);
    }
    return NULL;
}
