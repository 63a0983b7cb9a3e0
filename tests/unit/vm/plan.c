/* Tests how a MachinePlan is computed: CPU shares, headroom, pinning, firmware and paths. */
#include "vm/plan.h"
#include "api/quantity.h"
#include "base/xml.h"
#include "model/cpu.h"
#include "tests/unit/test.h"
#include "vm/xml/domain.h"

static MachinePlan *plan_of(const char *status, const PlanHost *host)
{
    g_autoptr(Vm) vm = as_vm(test_object(
        "{'kind': 'VirtualMachine',"
        " 'metadata': {'namespace': 'n', 'name': 'a', 'uid': 'u'}, 'spec': {'bootloader': 'EFI',"
        " 'cpu': {'cores': 2}, 'memory': {'size': '4G'}}}"));
    g_autoptr(json_t) json = test_json(status);
    typed_from_json(&vm->status, json);
    g_autoptr(Settings) settings = settings_of(vm, NULL, 0);
    return plan_new(vm, settings, host);
}

TEST(cpu_shares_fit_cgroup_v2_and_are_monotonic)
{
    unsigned previous = 2;
    for (unsigned millicpu = 10; millicpu <= 4096000; millicpu += 10) {
        unsigned shares = cpu_shares(millicpu);
        g_assert_cmpuint(shares, >=, previous);
        g_assert_cmpuint(shares, <=, 10000);
        previous = shares;
    }
    g_assert_cmpuint(cpu_shares(10), <, cpu_shares(50));
    g_assert_cmpuint(cpu_shares(247000), <, cpu_shares(248000));
    g_assert_cmpuint(cpu_shares(50), <, cpu_shares(100));
    g_assert_cmpuint(cpu_shares(127000), <, cpu_shares(128000));
    g_assert_cmpuint(cpu_shares(4000), ==, 4 * cpu_shares(1000));
}

TEST(memory_headroom_is_bounded_by_the_address_bits)
{
    g_autoptr(MachinePlan) wide = plan_of("{}", &(PlanHost){ .dir = "/a", .address_bits = 46 });
    g_autoptr(MachinePlan) narrow = plan_of("{}", &(PlanHost){ .dir = "/a", .address_bits = 36 });
    g_autoptr(MachinePlan) tight = plan_of("{}", &(PlanHost){ .dir = "/a", .address_bits = 32 });
    g_assert_cmpint(wide->headroom.memory_kib, ==, 4 * 3815 * KIB);
    g_assert_cmpint(narrow->headroom.memory_kib, ==, 12 * GIB / KIB);
    g_assert_cmpuint(tight->headroom.memory_slots, ==, 0);
}

TEST(dedicated_cpus_prefer_the_host_node_of_their_cell)
{
    g_autoptr(MachinePlan) plan = plan_of("{}", &(PlanHost){ .dir = "/a" });
    GuestCell cells[] = { { .host_cpus = g_strdup("8-15"), .vcpus = 1 },
                          { .host_cpus = g_strdup("16-23"), .first_vcpu = 1, .vcpus = 1 } };
    GuestTopology *guest_topology = guest_topology_new();
    g_array_append_vals(guest_topology->cells, cells, 2);
    plan_set_guest_topology(plan, guest_topology);

    cpu_set_t free_cpus;
    g_assert_true(cpu_list_parse("2-3,9", &free_cpus));
    plan_dedicate_cpus(plan, free_cpus);
    g_assert_cmpmem(plan->dedicated_cpus->data, sizeof(int[2]), ((int[]){ 9, 2 }), sizeof(int[2]));
}

TEST(a_recorded_firmware_is_kept_for_its_own_bootloader_only)
{
    PlanHost host = { TRUE, "/a" };
    g_autoptr(MachinePlan) same =
        plan_of("{'firmware': {'bootloader': 'EFI', 'loader': '/2M.fd'}}", &host);
    g_autoptr(MachinePlan) other =
        plan_of("{'firmware': {'bootloader': 'EFIWithSecureBoot', 'loader': '/sb.fd'}}", &host);
    g_autofree char *pinned = domain_xml_render(same);
    test_assert_contains(pinned, ">/2M.fd</loader>");
    g_assert_null(strstr(pinned, "firmware="));
    g_assert_null(other->loader);
}

TEST(paths_are_escaped_in_the_xml)
{
    static const char dir[] = "/a'\"<b>&amp;]]>";
    g_autoptr(MachinePlan) plan = plan_of("{}", &(PlanHost){ TRUE, dir });
    g_autoptr(xmlDoc) xml = xml_parse_and_free(domain_xml_render(plan));
    g_autofree char *nvram = xml_query(xml, "//nvram");
    g_autofree char *log = xml_query(xml, "//log/@file");
    g_assert_true(g_str_has_prefix(nvram, dir));
    g_assert_true(g_str_has_prefix(log, dir));
}
