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

static gboolean is_for_q35(const json_t *descriptor)
{
    size_t i;
    json_t *target;
    json_array_foreach (json_at(descriptor, "targets"), i, target)
        if (json_text_is(target, "architecture", "x86_64") &&
            json_array_has_text(json_at(target, "machines"), "pc-q35-*"))
            return TRUE;
    return FALSE;
}

static gboolean has_file(const json_t *descriptor, const char *field)
{
    const char *path = json_text_at(descriptor, field);
    return path && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static gboolean descriptor_matches(const json_t *descriptor, gboolean secure)
{
    json_t *features = json_at(descriptor, "features");
    return json_array_has_text(json_at(descriptor, "interface-types"), "uefi") &&
           is_for_q35(descriptor) && json_array_has_text(features, "secure-boot") == secure &&
           json_array_has_text(features, "enrolled-keys") == secure &&
           has_file(descriptor, "mapping.executable.filename") &&
           has_file(descriptor, "mapping.nvram-template.filename");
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
        g_autoptr(json_t) descriptor =
            json_load_file(g_hash_table_lookup(paths, name->data), 0, NULL);
        if (descriptor_matches(descriptor, bootloader == BOOTLOADER_EFI_SECURE))
            return g_strdup(json_text_at(descriptor, "mapping.executable.filename"));
    }
    return NULL;
}
