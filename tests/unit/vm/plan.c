#include "vm/plan.h"
#include "tests/unit/test.h"
#include "vm/domain_xml.h"
#include "vm/xml.h"

static MachinePlan *plan_of(const char *status, const PlanHost *host)
{
    g_autoptr(json_t) vm = test_json(
        "{'metadata': {'namespace': 'n', 'name': 'a', 'uid': 'u'}, 'spec': {'bootloader': 'EFI',"
        " 'cpu': {'cores': 2}, 'memory': {'size': '4G'}}}");
    json_put(vm, "status", test_json(status));
    return plan_new(vm, NULL, host);
}

TEST(shares_fit_cgroup_v2_and_keep_their_order)
{
    unsigned previous = 2;
    for (unsigned millicpu = 10; millicpu <= 4096000; millicpu += 10) {
        unsigned shares = plan_cpu_shares(millicpu);
        g_assert_cmpuint(shares, >=, previous);
        g_assert_cmpuint(shares, <=, 10000);
        previous = shares;
    }
    g_assert_cmpuint(plan_cpu_shares(50), <, plan_cpu_shares(100));
    g_assert_cmpuint(plan_cpu_shares(127000), <, plan_cpu_shares(128000));
    g_assert_cmpuint(plan_cpu_shares(4000), ==, 4 * plan_cpu_shares(1000));
}

/* Running domains carry this hash. If it changed, an upgrade would restart them all. */
TEST(the_hash_is_stable_and_ignores_the_host)
{
    g_autoptr(MachinePlan) here = plan_of("{}", &(PlanHost){ TRUE, "/a", NULL, "net" });
    g_autoptr(MachinePlan) there =
        plan_of("{'machineType': 'pc-q35-9.0'}", &(PlanHost){ FALSE, "/b", "br0", NULL });
    g_autofree char *first = plan_hash(here);
    g_autofree char *second = plan_hash(there);
    g_autofree char *expected =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, "2 80 0 3906250 EFI", -1);
    g_assert_cmpstr(first, ==, expected);
    g_assert_cmpstr(second, ==, expected);
}

TEST(a_recorded_firmware_is_kept_for_its_own_bootloader_only)
{
    PlanHost host = { TRUE, "/a", NULL, "net" };
    g_autoptr(MachinePlan) same =
        plan_of("{'firmware': {'bootloader': 'EFI', 'loader': '/2M.fd'}}", &host);
    g_autoptr(MachinePlan) other =
        plan_of("{'firmware': {'bootloader': 'EFIWithSecureBoot', 'loader': '/sb.fd'}}", &host);
    g_autofree char *pinned = domain_xml_render(same);
    test_assert_contains(pinned, ">/2M.fd</loader>");
    g_assert_null(strstr(pinned, "firmware="));
    g_assert_null(other->loader);
}

TEST(paths_stay_text_in_the_xml)
{
    static const char folder[] = "/a'\"<b>&amp;]]>";
    g_autoptr(MachinePlan) plan = plan_of("{}", &(PlanHost){ TRUE, folder, NULL, "net" });
    g_autoptr(xmlDoc) xml = xml_parse_and_free(domain_xml_render(plan));
    g_autofree char *nvram = xml_query(xml, "//nvram");
    g_autofree char *log = xml_query(xml, "//log/@file");
    g_assert_true(g_str_has_prefix(nvram, folder));
    g_assert_true(g_str_has_prefix(log, folder));
}
