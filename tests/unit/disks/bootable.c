/* Tests the detection of the firmware that can boot a disk. */
#include "disks/bootable.h"
#include "tests/unit/test.h"

enum {
    HEAD_BYTES = 64 * 1024,
    RECORD = 17 * 2048,
    CATALOG_SECTOR = 20,
    CATALOG = CATALOG_SECTOR * 2048,
};

TEST(iso_boots_with_the_platforms_of_its_catalog)
{
    static const char record[] = "\0CD001\1EL TORITO SPECIFICATION";
    g_autofree guint8 *head = g_malloc0(HEAD_BYTES);
    g_assert_cmpuint(bootable_detect(head, HEAD_BYTES), ==, 0);
    memcpy(head + RECORD, record, sizeof record);
    head[RECORD + 71] = CATALOG_SECTOR;
    g_assert_cmpuint(bootable_detect(head, HEAD_BYTES), ==, BOOTS_WITH_BIOS);
    head[CATALOG + 64] = 0x91;
    head[CATALOG + 65] = 0xef;
    g_assert_cmpuint(bootable_detect(head, HEAD_BYTES), ==, BOOTS_WITH_BIOS | BOOTS_WITH_EFI);
    head[CATALOG + 1] = 0xef;
    g_assert_cmpuint(bootable_detect(head, HEAD_BYTES), ==, BOOTS_WITH_EFI);

    /* A catalog beyond the bytes that were read might list either platform. */
    head[RECORD + 74] = 0xff;
    g_assert_cmpuint(bootable_detect(head, HEAD_BYTES), ==, BOOTS_WITH_BIOS | BOOTS_WITH_EFI);
}
