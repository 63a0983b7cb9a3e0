/* Tests the validation and adaptation of a peer's domain XML. */
#include "vm/migration/dst_xml.h"
#include "base/error.h"
#include "tests/unit/test.h"
#include "vm/xml/domain.h"

/* Every resource of the source host has "foreign" in its name. */
static const PlanHost source_host = { TRUE, "/foreign", "40-47", 46 };
static const PlanHost target_host = { TRUE, "/own", "0-3", 46 };

static MachinePlan *plan_on(const PlanHost *host, const char *dedicated_cpus)
{
    g_autoptr(Vm) vm = as_vm(test_object(
        "{'kind': 'VirtualMachine',"
        " 'metadata': {'namespace': 'n', 'name': 'a', 'uid': 'u'}, 'spec': {'bootloader': 'EFI',"
        " 'cpu': {'cores': 2}, 'memory': {'size': '4Gi'}},"
        " 'status': {'machineType': 'pc-q35-7.2'}}"));
    g_autoptr(Settings) settings = settings_of(vm, NULL, 0);
    MachinePlan *plan = plan_new(vm, settings, host);
    g_autofree char *root = g_build_filename(host->dir, "root", NULL);
    g_autofree char *base = g_build_filename(host->dir, "base", NULL);
    g_autofree char *iso = g_build_filename(host->dir, "iso", NULL);
    plan_add_disk(plan, &(PlanDisk){ "root", root, "qcow2", base, "raw" });
    plan_add_disk(
        plan, &(PlanDisk){ "iso", iso, "raw", .read_only = TRUE, .is_cdrom = TRUE, .index = 1 });
    gboolean is_source = host == &source_host;
    plan_add_nic(plan, &(PlanNic){ 1, "52:54:00:00:00:01", is_source ? "foreign0" : "own0" });
    plan_add_nic(plan, &(PlanNic){ 2, "52:54:00:00:00:02", is_source ? "foreign1" : "own1" });
    plan->loader = is_source ? "/foreign/code.fd" : "/own/code.fd";
    plan->nvram_template = is_source ? "/foreign/vars.fd" : "/own/vars.fd";

    cpu_set_t cpus = { 0 };
    g_assert_true(!dedicated_cpus || cpu_list_parse(dedicated_cpus, &cpus));
    plan_dedicate_cpus(plan, cpus);
    return plan;
}

/* The first `from` in the sender's XML becomes `to`, in which @@ stands for `from`. */
typedef struct {
    const char *from, *to;
} Edit;

static char *sent_with(Edit edit)
{
    g_autoptr(MachinePlan) plan = plan_on(&source_host, "48-49");
    g_autofree char *rendered = domain_xml_render(plan);
    GString *sent = g_string_new(g_strdelimit(rendered, "\"", '\''));
    g_assert_cmpuint(g_string_replace(sent, edit.from, edit.to, 1), ==, 1);
    g_string_replace(sent, "@@", edit.from, 0);
    return g_string_free(sent, FALSE);
}

static xmlDoc *adapt(Edit edit, GError **error)
{
    g_autofree char *sent = sent_with(edit);
    g_autoptr(MachinePlan) plan = plan_on(&target_host, "4-5");
    return migration_dst_adapt_xml(sent, plan, error);
}

static void assert_all(xmlDoc *xml, const char *xpath, const char *expected)
{
    g_auto(GStrv) values = xml_query_all(xml, xpath);
    g_autofree char *actual = g_strjoinv(" ", values);
    g_assert_cmpstr(actual, ==, expected);
}

static void assert_nothing_is_foreign(xmlDoc *xml)
{
    g_assert_nonnull(xml);
    g_autofree char *text = xml_print(xml);
    g_assert_cmpstr(strstr(text, "foreign"), ==, NULL);
}

TEST(files_bridge_and_cpus_become_those_of_this_host)
{
    g_autoptr(xmlDoc) xml = adapt((Edit){ "<devices>", "@@" }, NULL);
    assert_nothing_is_foreign(xml);
    assert_all(xml, "//disk//source/@file", "/own/root /own/base /own/iso /own/seed.iso");
    assert_all(xml, "//loader", "/own/code.fd");
    assert_all(xml, "//nvram", "/own/nvram.fd");
    assert_all(xml, "//log/@file", "/own/serial.log");
    assert_all(xml, "//interface/source/@bridge", "own0 own1");
    assert_all(xml, "/domain/vcpu/@cpuset", "0-3");
    assert_all(xml, "//vcpupin/@cpuset", "4 5");
    assert_all(xml, "//dvpnode:machine/@uid", "u");
}

TEST(no_pinning_is_left_where_this_host_has_none)
{
    g_autofree char *sent = sent_with((Edit){ "<devices>", "@@" });
    g_autoptr(MachinePlan) plan = plan_on(&target_host, NULL);
    plan->host.shared_cpus = NULL;
    g_autoptr(xmlDoc) xml = migration_dst_adapt_xml(sent, plan, NULL);
    g_assert_nonnull(xml);
    assert_all(xml, "//@cpuset", "");
}

TEST(guest_visible_settings_are_kept)
{
    static const char *const guest_visible[] = {
        "/domain/uuid",    "/domain/memory",  "/domain/maxMemory", "/domain/vcpu",
        "//vcpu/@current", "/domain/cpu//@*", "//os/type/@*",      "//clock//@*",
        "//address/@*",    "//alias/@name",   "//disk/serial",     "//disk/target/@*",
        "//boot/@order",   "//mac/@address",  "//model/@type",     "//controller/@*",
        "//memory//size",
    };
    /* Devices in the form in which libvirt adds them to a running domain. */
    Edit plugged = {
        "</devices>",
        "<controller type='pci' index='1' model='pcie-root-port'>"
        "<model name='pcie-root-port'/><target chassis='1' port='0x10'/>"
        "<alias name='pci.1'/></controller><input type='mouse' bus='ps2'/>"
        "<audio id='1' type='none'/><memory model='dimm'><target><size unit='KiB'>2048</size>"
        "<node>0</node></target><address type='dimm' slot='0'/></memory>@@"
    };
    g_autoptr(xmlDoc) sent = xml_parse_and_free(sent_with(plugged));
    g_autoptr(xmlDoc) adapted = adapt(plugged, NULL);
    g_assert_nonnull(adapted);
    for (size_t i = 0; i < G_N_ELEMENTS(guest_visible); i++) {
        g_auto(GStrv) values = xml_query_all(sent, guest_visible[i]);
        g_autofree char *expected = g_strjoinv(" ", values);
        g_assert_nonnull(values[0]);
        assert_all(adapted, guest_visible[i], expected);
    }
}

TEST(the_senders_host_settings_are_dropped)
{
    static const Edit edits[] = {
        { "<name>", "<name>foreign</name>@@" },
        { "<uuid>", "@@foreign" },
        { "<metadata>", "@@<x:y xmlns:x='urn:foreign'/>" },
        { "<devices>", "<seclabel type='static'><label>foreign</label></seclabel>@@" },
        { "<devices>", "<resource><partition>/foreign</partition></resource>@@" },
        { "<devices>", "@@<emulator>/foreign/qemu</emulator>" },
        { "</os>", "<nvram type='file'><source file='/foreign/2'/></nvram>@@" },
        { "</disk>", "<source file='/foreign/2'/>@@" },
        { "</interface>", "<target dev='foreign1'/><rom file='/foreign/rom'/>@@" },
        { "</channel>", "<source mode='connect' path='/foreign/socket'/>@@" },
        { "</devices>", "<console type='pty'><log file='/foreign/log'/></console>@@" },
        { "/dev/urandom", "/foreign/secret" },
        { ">preserve<", ">foreign<" },
        { "<devices>", "<memoryBacking><source type='foreign'/></memoryBacking>@@" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(xmlDoc) xml = adapt(edits[i], &error);
        g_assert_no_error(error);
        assert_nothing_is_foreign(xml);
    }
}

static void assert_refused(const Edit *edits, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(xmlDoc) xml = adapt(edits[i], &error);
        if (xml || !error_is(error, ERROR_INVALID))
            g_error("%s in place of %s is not refused", edits[i].to, edits[i].from);
    }
}

TEST(access_to_host_resources_is_refused)
{
    static const Edit edits[] = {
        { "<disk type='file'", "<disk type='block'" },
        { "<disk type='file'", "<disk" },
        { "device='disk'", "device='lun'" },
        { "<serial>", "@@0" },
        { "<readonly/>", "" },
        { "<devices>", "@@<disk type='file' device='disk'><target dev='sdy'/></disk>" },
        { "</disk>", "<mirror type='file' file='/foreign'/>@@" },
        { "</domain>", "<q:commandline xmlns:q='http://libvirt.org/schemas/domain/qemu/1.0'>"
                       "<q:arg value='-S'/></q:commandline>@@" },
        { "</domain>", "<x:title xmlns:x='urn:x'/>@@" },
        { "</domain>", "<sysinfo type='fwcfg'><entry name='opt/a' file='/foreign'/></sysinfo>@@" },
        { "<devices>", "@@<hostdev mode='subsystem' type='pci'/>" },
        { "<devices>", "@@<filesystem type='mount'><source dir='/foreign'/></filesystem>" },
        { "<devices>", "@@<graphics type='vnc'/>" },
        { "<devices>", "@@<tpm><backend type='passthrough'/></tpm>" },
        { "<devices>", "@@<shmem name='foreign'/>" },
        { "<devices>", "@@<input type='evdev' bus='ps2'><source dev='/foreign'/></input>" },
        { "<devices>", "@@<audio id='1' type='file' path='/foreign'/>" },
        { "<devices>", "@@<memory model='nvdimm'/>" },
        { "<devices>", "@@<memory model='dimm'><source><path>/foreign</path></source></memory>" },
        { "name='org.qemu.guest_agent.0'", "name='../../../foreign'" },
        { "<disk type='file'", "<disk xmlns:x='urn:x' x:type='file' type='block'" },
        { "<cell ", "@@memAccess='shared' " },
        { "4194304", "8388608" },
        { "current='2'", "current='3'" },
        { "offset='utc'", "offset='timezone' timezone=':/foreign'" },
        { "<vcpu ", "@@placement='auto' " },
        { "<devices>", "@@<disk type='file' "
                       "device='disk'><serial>63a9f0ea7bb98050796b649e85481845</serial></disk>" },
        { "<model type='vga'/>", "<model><acceleration rendernode='/foreign'/></model>" },
        { "</os>", "<kernel>/foreign</kernel>@@" },
        { "</os>", "<initrd>/foreign</initrd>@@" },
        { "</os>", "<dtb>/foreign</dtb>@@" },
        { "</os>", "<acpi><table type='slic'>/foreign</table></acpi>@@" },
        { "<interface type='bridge'", "<interface type='direct'" },
        { "</interface>", "<script path='/foreign'/>@@" },
        { "</interface>", "<backend tap='/foreign'/>@@" },
        { "<serial type='pty'", "<serial type='file'" },
        { "<channel type='unix'", "<channel type='tcp'" },
        { "action='reset'", "action='dump'" },
    };
    assert_refused(edits, G_N_ELEMENTS(edits));
}

TEST(a_domain_with_another_structure_is_refused)
{
    static const Edit edits[] = {
        { "<domain", "<!DOCTYPE domain [<!ENTITY e SYSTEM 'file:///foreign'>]>@@" },
        { "<domain", "<!DOCTYPE domain SYSTEM 'file:///foreign'>@@" },
        { "<domain", "@@ xmlns='urn:x'" },
        { "type='kvm'", "type='qemu'" },
        { "type='kvm'", "" },
        { "<devices>", "@@<interface type='bridge'><source bridge='foreign1'/></interface>" },
        { "</os>", "@@<os><loader>/foreign</loader></os>" },
        { "</devices>", "@@<devices/>" },
        { "</vcpu>", "@@<vcpu cpuset='40'>1</vcpu>" },
    };
    assert_refused(edits, G_N_ELEMENTS(edits));
}

static void ignore_error(void *data G_GNUC_UNUSED, const char *format G_GNUC_UNUSED, ...)
{
}

TEST(malformed_xml_is_refused)
{
    static const Edit edits[] = {
        { "</domain>", "" },
        { "<domain", "text@@" },
        { "<name>", "@@&unknown;" },
        { "<name>", "@@\xff" },
    };
    xmlSetGenericErrorFunc(NULL, ignore_error);
    assert_refused(edits, G_N_ELEMENTS(edits));
    xmlSetGenericErrorFunc(NULL, NULL);
}
