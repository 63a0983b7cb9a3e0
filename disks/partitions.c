#include "disks/partitions.h"

#include "disks/format.h"

enum {
    LARGE_SECTOR_BYTES = 4096,
    MBR_TABLE = 446,
    MBR_ENTRY_BYTES = 16,
    MBR_ENTRIES = 4,
    MBR_SIGNATURE = 510,
    MBR_PROTECTS_GPT = 0xee,
    MAX_GPT_ENTRIES = 128,
    ALIGNMENT_BYTES = 1024 * 1024,
    EXT_SUPERBLOCK = 1024,
    EXT_FEATURE_64BIT = 0x80,
    VOLUME_HEAD_BYTES = 68 * 1024,
};

/* In sectors. */
typedef struct {
    guint64 start;
    guint64 end;
} Partition;

static const struct {
    size_t offset;
    const char *magic;
} volume_signatures[] = {
    { 0, "XFSB" },          { 0, "LUKS\xba\xbe" }, { 0, "hsqs" },   { 3, "NTFS    " },
    { 3, "EXFAT   " },      { 54, "FAT1" },        { 82, "FAT32" }, { 512, "LABELONE" },
    { 4086, "SWAPSPACE2" }, { 65600, "_BHRfS_M" },
};

static guint64 read_le(const guint8 *bytes, size_t length)
{
    guint64 value = 0;
    memcpy(&value, bytes, length);
    return GUINT64_FROM_LE(value);
}

static guint64 read_be(const guint8 *bytes, size_t length)
{
    return GUINT64_SWAP_LE_BE(read_le(bytes, length)) >> (64 - 8 * length);
}

static guint64 saturating_multiply(guint64 a, guint64 b)
{
    guint64 product;
    return g_uint64_checked_mul(&product, a, b) ? product : G_MAXUINT64;
}

gboolean partitions_has_boot_signature(const guint8 *head, size_t length)
{
    return length >= SECTOR_BYTES && read_be(head + MBR_SIGNATURE, 2) == 0x55aa;
}

static gboolean has_gpt_header(const guint8 *head, size_t sector_bytes)
{
    return memcmp(head + sector_bytes, "EFI PART", 8) == 0;
}

/* Returns the number of partitions, or 0 for a file system's boot sector, which has code there. */
static size_t read_mbr(const guint8 *head, Partition partitions[static MBR_ENTRIES],
                       gboolean *protects_gpt)
{
    size_t count = 0;
    for (size_t i = 0; i < MBR_ENTRIES && partitions_has_boot_signature(head, SECTOR_BYTES); i++) {
        const guint8 *entry = head + MBR_TABLE + i * MBR_ENTRY_BYTES;
        guint64 start = read_le(entry + 8, 4);
        if (entry[0] & 0x7f)
            return 0;
        *protects_gpt |= entry[4] == MBR_PROTECTS_GPT;
        if (entry[4])
            partitions[count++] = (Partition){ start, start + read_le(entry + 12, 4) };
    }
    return count;
}

static guint64 end_sector(const Partition *partitions, size_t count)
{
    guint64 end = 0;
    for (size_t i = 0; i < count; i++)
        end = MAX(end, partitions[i].end);
    return end;
}

static guint64 ext_bytes(const guint8 *head)
{
    const guint8 *super = head + EXT_SUPERBLOCK;
    guint64 block_shift = read_le(super + 24, 4), revision = read_le(super + 76, 4);
    if (read_le(super + 56, 2) != 0xef53 || block_shift > 6 || revision > 1)
        return 0;
    guint64 high = read_le(super + 96, 4) & EXT_FEATURE_64BIT ? read_le(super + 336, 4) : 0;
    return saturating_multiply(high << 32 | read_le(super + 4, 4), 1024U << block_shift);
}

static guint64 fat_bytes(const guint8 *head)
{
    if (!partitions_has_boot_signature(head, SECTOR_BYTES) ||
        (memcmp(head + 54, "FAT1", 4) != 0 && memcmp(head + 82, "FAT32", 5) != 0))
        return 0;
    guint64 sectors = read_le(head + 19, 2);
    return (sectors ? sectors : read_le(head + 32, 4)) * read_le(head + 11, 2);
}

static guint64 file_system_bytes(const guint8 *head)
{
    if (memcmp(head, "XFSB", 4) == 0)
        return saturating_multiply(read_be(head + 4, 4), read_be(head + 8, 8));
    guint64 bytes = ext_bytes(head);
    return bytes ? bytes : fat_bytes(head);
}

static gboolean has_volume_at(const DiskView *disk, guint64 offset)
{
    g_autofree guint8 *head = g_malloc(VOLUME_HEAD_BYTES);
    disk->read(disk->data, offset, head, VOLUME_HEAD_BYTES);
    for (size_t i = 0; i < G_N_ELEMENTS(volume_signatures); i++)
        if (memcmp(head + volume_signatures[i].offset, volume_signatures[i].magic,
                   strlen(volume_signatures[i].magic)) == 0)
            return TRUE;
    return ext_bytes(head) > 0;
}

gboolean partitions_need_4k_sectors(const DiskView *disk)
{
    const guint8 *head = disk->head;
    Partition partitions[MBR_ENTRIES];
    gboolean protects_gpt = FALSE;
    size_t count = read_mbr(head, partitions, &protects_gpt);
    if (protects_gpt || !count)
        return !has_gpt_header(head, SECTOR_BYTES) && has_gpt_header(head, LARGE_SECTOR_BYTES);

    /* An MBR does not state its sector size, so infer it from where the file systems start. */
    guint64 end = end_sector(partitions, count) * LARGE_SECTOR_BYTES;
    if (end > disk->size_bytes)
        return FALSE;
    gboolean fits_4k = partitions[0].start * LARGE_SECTOR_BYTES == ALIGNMENT_BYTES &&
                       disk->size_bytes - end <= ALIGNMENT_BYTES;
    for (size_t i = 0; i < count; i++) {
        if (has_volume_at(disk, partitions[i].start * SECTOR_BYTES))
            return FALSE;
        fits_4k = fits_4k || has_volume_at(disk, partitions[i].start * LARGE_SECTOR_BYTES);
    }
    return fits_4k;
}

static guint64 gpt_end_bytes(const DiskView *disk, const guint8 *header)
{
    guint64 table = read_le(header + 72, 8) * SECTOR_BYTES, entry_bytes = read_le(header + 84, 4);
    guint64 end = 0;
    for (guint64 i = 0; i < MIN(read_le(header + 80, 4), MAX_GPT_ENTRIES); i++) {
        guint8 entry[48];
        disk->read(disk->data, table + i * entry_bytes, entry, sizeof entry);
        /* An entry without a type is unused, whatever else it holds. */
        if (read_le(entry, 8) || read_le(entry + 8, 8))
            end = MAX(end, saturating_multiply(read_le(entry + 40, 8) + 1, SECTOR_BYTES));
    }
    return end;
}

guint64 partitions_end_bytes(const DiskView *disk)
{
    const guint8 *head = disk->head;
    Partition partitions[MBR_ENTRIES];
    gboolean protects_gpt = FALSE;
    size_t count = read_mbr(head, partitions, &protects_gpt);
    if (!count)
        return file_system_bytes(head);
    if (protects_gpt)
        return has_gpt_header(head, SECTOR_BYTES) ? gpt_end_bytes(disk, head + SECTOR_BYTES) : 0;
    return end_sector(partitions, count) * SECTOR_BYTES;
}
