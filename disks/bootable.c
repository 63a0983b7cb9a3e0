#include "disks/bootable.h"

#include "base/file.h"
#include "disks/format.h"
#include "disks/qemu_img.h"

#define EFI_SYSTEM_GUID "\x28\x73\x2a\xc1\x1f\xf8\xd2\x11\xba\x4b\x00\xa0\xc9\x3e\xc9\x3b"

enum {
    MBR_CODE_BYTES = 440,
    MBR_TABLE = 446,
    MBR_SIGNATURE = 510,
    MBR_ENTRY_BYTES = 16,
    MBR_TYPE_EFI_SYSTEM = 0xef,
    GPT_TABLE = 2 * SECTOR_BYTES,
    GPT_ENTRY_BYTES = 128,
    GPT_END = GPT_TABLE + 128 * GPT_ENTRY_BYTES,
    ISO_SECTOR_BYTES = 2048,
    ISO_BOOT_RECORD = 17 * ISO_SECTOR_BYTES,
    CATALOG_ENTRY_BYTES = 32,
    CATALOG_PLATFORM_EFI = 0xef,
    TIMEOUT_S = 10,
};

static gboolean has_gpt_partition(const guint8 *head, const char type[static 16])
{
    for (size_t entry = GPT_TABLE; entry < GPT_END; entry += GPT_ENTRY_BYTES)
        if (memcmp(head + entry, type, 16) == 0)
            return TRUE;
    return FALSE;
}

static unsigned detect_from_partitions(const guint8 *head)
{
    static const guint8 no_code[MBR_CODE_BYTES];
    if (head[MBR_SIGNATURE] != 0x55 || head[MBR_SIGNATURE + 1] != 0xaa)
        return 0;
    unsigned boots_with = memcmp(head, no_code, sizeof no_code) != 0 ? BOOTS_WITH_BIOS : 0;
    for (size_t entry = MBR_TABLE; entry < MBR_SIGNATURE; entry += MBR_ENTRY_BYTES)
        if (head[entry + 4] == MBR_TYPE_EFI_SYSTEM)
            boots_with |= BOOTS_WITH_EFI;
    return boots_with | (has_gpt_partition(head, EFI_SYSTEM_GUID) ? BOOTS_WITH_EFI : 0);
}

/* An El Torito boot catalog names a platform in its first entry and in each section header. */
static unsigned detect_from_catalog(const guint8 *head, size_t length)
{
    guint32 sector;
    memcpy(&sector, head + ISO_BOOT_RECORD + 71, sizeof sector);
    guint64 start = (guint64)GUINT32_FROM_LE(sector) * ISO_SECTOR_BYTES;
    if (start + ISO_SECTOR_BYTES > length)
        return BOOTS_WITH_BIOS | BOOTS_WITH_EFI;
    unsigned boots_with = 0;
    for (size_t at = 0; at < ISO_SECTOR_BYTES; at += CATALOG_ENTRY_BYTES) {
        const guint8 *entry = head + start + at;
        if (at == 0 || entry[0] == 0x90 || entry[0] == 0x91)
            boots_with |= entry[1] == CATALOG_PLATFORM_EFI ? BOOTS_WITH_EFI : BOOTS_WITH_BIOS;
    }
    return boots_with;
}

unsigned bootable_detect(const guint8 *head, size_t length)
{
    static const char el_torito[] = "\0CD001\1EL TORITO";
    if (length < ISO_BOOT_RECORD + ISO_SECTOR_BYTES)
        return 0;
    gboolean has_catalog = memcmp(head + ISO_BOOT_RECORD, el_torito, sizeof el_torito - 1) == 0;
    return detect_from_partitions(head) | (has_catalog ? detect_from_catalog(head, length) : 0);
}

gboolean bootable_read(const Disk *disk, unsigned *boots_with, GError **error)
{
    g_autofree char *copy = NULL;
    g_auto(Descriptor) fd = g_file_open_tmp("dvpnode-XXXXXX", &copy, error);
    if (fd < 0)
        return FALSE;
    g_autofree char *from = g_strconcat("if=", disk->path, NULL);
    g_autofree char *to = g_strconcat("of=", copy, NULL);
    const char *arguments[] = {
        "dd", "-U", "-f", disk->format, "-O", "raw", "bs=1M", "count=1", from, to, NULL,
    };
    g_autofree char *head = NULL;
    gsize length = 0;
    gboolean copied = qemu_img_run(&(QemuImg){ .timeout_s = TIMEOUT_S }, arguments, error) &&
                      g_file_get_contents(copy, &head, &length, error);
    unlink(copy);
    *boots_with = bootable_detect((const guint8 *)head, length);
    return copied;
}
