/* Compares an object's desired state with its actual state. */
#include "agent/controllers/storage/attachment.h"
#include "api/quantity.h"
#include "cli/inspect/inspect.h"
#include "vm/power.h"

static void add_row(json_t *rows, const char *field, const char *wanted, const char *actual,
                    gboolean matches)
{
    if (wanted)
        json_array_append_new(rows, json_pack("{s:s, s:s, s:s?, s:b}", "field", field, "wanted",
                                              wanted, "actual", actual, "matches", matches));
}

static void add_texts(json_t *rows, const char *field, const char *wanted, const char *actual)
{
    add_row(rows, field, wanted, actual, g_strcmp0(wanted, actual) == 0);
}

/* `actual` is negative if there is none. */
static void add_numbers(json_t *rows, const char *field, gint64 wanted, gint64 actual)
{
    add_texts(rows, field, XML_NUMBER(wanted), actual < 0 ? NULL : XML_NUMBER(actual));
}

/* Memory and disks are rounded up to whole MiB. */
static void add_sizes(json_t *rows, const char *field, const char *wanted, gint64 actual_bytes)
{
    g_autofree char *actual = actual_bytes ? quantity_format(actual_bytes) : NULL;
    add_row(rows, field, wanted, actual,
            quantity_round_up(quantity_bytes(wanted), MIB) == quantity_round_up(actual_bytes, MIB));
}

static const char *wanted_power(const json_t *vm)
{
    const char *override_state = json_text_at(vm, "status.hold.state");
    PowerOverride override = !override_state                          ? OVERRIDE_NONE
                             : g_str_equal(override_state, "Stopped") ? OVERRIDE_STOPPED
                                                                      : OVERRIDE_STARTED;
    RunPolicy policy = run_policy_parse(json_text_at(vm, "spec.runPolicy"));
    gboolean is_left_on = json_at(vm, "status.run") && !power_wants_off(policy, override);
    return power_wants_on(policy, override) || is_left_on ? "Running" : "Off";
}

static gint64 count_cores(xmlDoc *xml)
{
    gint64 plugged = xml_query_number(xml, "/domain/vcpu/@current");
    return plugged ? plugged : xml_query_number(xml, "/domain/vcpu");
}

static const char *bootloader_of(xmlDoc *xml)
{
    return xml_query_number(xml, "count(/domain/os/loader[@secure='yes'])")    ? "EFIWithSecureBoot"
           : xml_query_number(xml, "count(/domain/os/loader[@type='pflash'])") ? "EFI"
                                                                               : "BIOS";
}

static gint64 count_attached_gpus(const json_t *vm, xmlDoc *xml)
{
    gint64 count = 0;
    size_t i;
    json_t *claim;
    json_array_foreach (json_at(vm, "status.gpus"), i, claim) {
        g_auto(GStrv) parts = g_strsplit_set(json_text_at(claim, "address"), ":.", -1);
        g_autofree char *path = g_strdup_printf(
            "count(//hostdev/source/address[@domain='0x%s'][@bus='0x%s'][@slot='0x%s']"
            "[@function='0x%s'])",
            parts[0], parts[1], parts[2], parts[3]);
        count += xml_query_number(xml, path);
    }
    return count;
}

static gint64 count_wanted_disks(const json_t *vm)
{
    json_t *listed = json_at(vm, "spec.blockDeviceRefs"), *claim;
    size_t i, count = json_array_size(listed);
    json_array_foreach (json_at(vm, "status.blockDeviceRefs"), i, claim)
        count += json_at(claim, CLAIM_ATTACHMENT) != NULL;
    return (gint64)count;
}

/* `wanted` is a VM's spec or a class's spec.virtualMachine. `vm` may be NULL. */
static void compare_machine(json_t *rows, const Snapshot *snapshot, const json_t *wanted,
                            const json_t *vm)
{
    const DomainView *domain = vm ? inspect_snapshot_domain(snapshot, vm) : NULL;
    xmlDoc *xml = domain && !g_str_equal(domain->state, "Off") ? domain->xml : NULL;
    const char *fraction = json_text_at(wanted, "cpu.coreFraction");
    const char *actual_fraction =
        xml ? json_text_at(vm, "status.run.settings.cpu.coreFraction") : NULL;
    gint64 gpus = (gint64)json_array_size(json_at(wanted, "gpus"));
    if (vm)
        add_texts(rows, "power", wanted_power(vm), domain ? domain->state : NULL);
    add_numbers(rows, "cores", json_integer_at(wanted, "cpu.cores"), xml ? count_cores(xml) : -1);
    add_row(rows, "coreFraction", fraction, actual_fraction,
            actual_fraction &&
                (g_strcmp0(fraction, actual_fraction) == 0 || g_strcmp0(fraction, "Auto") == 0));
    add_sizes(rows, "memory", json_text_at(wanted, "memory.size"),
              xml ? xml_query_number(xml, "/domain/memory") * KIB : 0);
    add_texts(rows, "bootloader", json_text_at(wanted, "bootloader"),
              xml ? bootloader_of(xml) : NULL);
    if (vm)
        add_numbers(rows, "disks", count_wanted_disks(vm),
                    xml ? xml_query_number(xml, "count(/domain/devices/disk/serial)") : -1);
    if (gpus || json_array_size(json_at(vm, "status.gpus")))
        add_numbers(rows, "gpus", gpus, xml ? count_attached_gpus(vm, xml) : -1);
    add_texts(rows, "address", json_text_at(vm, "status.reservedAddress"),
              xml && json_at(vm, "status.run.leased") ? json_text_at(vm, "status.ipAddress")
                                                      : NULL);
}

json_t *inspect_comparison(const Snapshot *snapshot, const json_t *object)
{
    json_t *rows = json_array();
    KindId kind = object_kind(object)->id;
    const json_t *vm = inspect_machine_of(snapshot, object);
    json_t *class = kind == KIND_INSTANCE
                        ? inspect_snapshot_find(snapshot, KIND_INSTANCE_CLASS, NULL,
                                                json_text_at(object, "spec.instanceClassName"))
                        : NULL;
    /* During a migration, the domain is expected to be paused or absent. */
    if ((class || vm) && !json_text_is(vm, "status.phase", "Migrating"))
        compare_machine(rows, snapshot,
                        class ? json_at(class, "spec.virtualMachine") : json_at(vm, "spec"), vm);
    static const char *const counts[] = { "replicas", "readyReplicas", "updatedReplicas" };
    for (size_t i = 0; kind == KIND_INSTANCE_GROUP && i < G_N_ELEMENTS(counts); i++)
        add_numbers(rows, counts[i], json_integer_at(object, "spec.replicas"),
                    json_integer_at(json_at(object, "status"), counts[i]));
    if (kind == KIND_DISK) {
        add_sizes(rows, "size", json_text_at(object, "spec.persistentVolumeClaim.size"),
                  json_at(object, "status.provisioned")
                      ? quantity_bytes(json_text_at(object, "status.capacity"))
                      : 0);
        add_texts(rows, "storageClass",
                  json_text_at(object, "spec.persistentVolumeClaim.storageClassName"),
                  json_text_at(object, "status.storageClassName"));
    }
    if (json_at(object, "status.observedGeneration") && !object_is_observed(object))
        add_numbers(rows, "generation", json_integer_at(object, "metadata.generation"),
                    json_integer_at(object, "status.observedGeneration"));
    return rows;
}
