/* Tests the flags that a live migration is given. */
#include "vm/migration/phases.h"
#include "tests/unit/test.h"

/* QEMU can crash when a mirror with synchronous writes is cancelled or fails. */
TEST(a_forced_migration_copies_disks_without_synchronous_writes)
{
    g_assert_cmpint(virInitialize(), ==, 0);
    g_autoptr(xmlDoc) xml = xml_parse_and_free(
        g_strdup("<domain><devices><disk><target dev='sda'/><serial>root</serial></disk>"
                 "</devices></domain>"));
    PhaseParams params = phase_params_new(xml, (char *[]){ "root", NULL }, TRUE);
    g_assert_cmphex(params.flags, ==,
                    VIR_MIGRATE_LIVE | VIR_MIGRATE_TLS | VIR_MIGRATE_AUTO_CONVERGE |
                        VIR_MIGRATE_NON_SHARED_INC);
    phase_params_clear(&params);
}
