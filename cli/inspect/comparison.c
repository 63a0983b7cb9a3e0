/* Compares an object's desired state with its actual state. */
#include "api/quantity.h"
#include "cli/inspect/inspect.h"
#include "vm/power.h"

static void add_row(ComparisonRowList *rows, const char *field, const char *wanted,
                    const char *actual, gboolean matches)
{
    if (wanted)
        list_append(rows,
                    &(ComparisonRow){
                        .field = field, .wanted = wanted, .actual = actual, .matches = matches });
}

static void add_texts(ComparisonRowList *rows, const char *field, const char *wanted,
                      const char *actual)
{
    add_row(rows, field, wanted, actual, g_strcmp0(wanted, actual) == 0);
}

/* `actual` is negative if there is none. */
static void add_numbers(ComparisonRowList *rows, const char *field, gint64 wanted, gint64 actual)
{
    add_texts(rows, field, XML_NUMBER(wanted), actual < 0 ? NULL : XML_NUMBER(actual));
}

/* Memory and disks are rounded up to whole MiB. */
static void add_sizes(ComparisonRowList *rows, const char *field, const char *wanted,
                      gint64 actual_bytes)
{
    g_autofree char *actual = actual_bytes ? quantity_format(actual_bytes) : NULL;
    add_row(rows, field, wanted, actual,
            quantity_round_up(quantity_bytes(wanted), MIB) == quantity_round_up(actual_bytes, MIB));
}

static const char *wanted_power(const Snapshot *snapshot, const Vm *vm)
{
    PowerOverride override = power_override_of(vm, snapshot->boot_id);
    RunPolicy policy = vm->spec.run_policy;
    gboolean is_left_on = typed_is_set(&vm->status.run) && !power_wants_off(policy, override);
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

static gint64 count_attached_gpus(const VmStatus *status, xmlDoc *xml)
{
    gint64 count = 0;
    list_foreach (claim, &status->gpus) {
        g_auto(GStrv) parts = g_strsplit_set(claim->address, ":.", -1);
        g_autofree char *path = g_strdup_printf(
            "count(//hostdev/source/address[@domain='0x%s'][@bus='0x%s'][@slot='0x%s']"
            "[@function='0x%s'])",
            parts[0], parts[1], parts[2], parts[3]);
        count += xml_query_number(xml, path);
    }
    return count;
}

static gint64 count_wanted_disks(const Vm *vm)
{
    gint64 count = vm->spec.block_device_refs.len;
    list_foreach (claim, &vm->status.block_device_refs)
        count += claim->virtual_machine_block_device_attachment_name != NULL;
    return count;
}

/* The fields that a VM's spec and a class's spec.virtualMachine have in common. */
typedef struct {
    const CpuSpec *cpu;
    const char *memory;
    Bootloader bootloader;
    guint gpus;
} Wanted;

#define WANTED(spec)                                                                               \
    ((Wanted){ &(spec).cpu, (spec).memory.size, (spec).bootloader, (spec).gpus.len })

/* `vm` may be NULL. */
static void compare_machine(ComparisonRowList *rows, const Snapshot *snapshot, Wanted wanted,
                            const Vm *vm)
{
    const VmStatus *status = &OR_EMPTY(vm)->status;
    /* During a migration, the domain is expected to be paused or absent. */
    if (status->phase == PHASE_MIGRATING)
        return;
    const DomainView *domain = vm ? inspect_snapshot_domain(snapshot, vm) : NULL;
    xmlDoc *xml = domain && !g_str_equal(domain->state, "Off") ? domain->xml : NULL;
    const char *fraction = wanted.cpu->core_fraction;
    const char *actual_fraction = xml ? status->run.settings.cpu.core_fraction : NULL;
    if (vm)
        add_texts(rows, "power", wanted_power(snapshot, vm), domain ? domain->state : NULL);
    add_numbers(rows, "cores", wanted.cpu->cores, xml ? count_cores(xml) : -1);
    add_row(rows, "coreFraction", fraction, actual_fraction,
            actual_fraction &&
                (g_strcmp0(fraction, actual_fraction) == 0 || g_strcmp0(fraction, "Auto") == 0));
    add_sizes(rows, "memory", wanted.memory,
              xml ? xml_query_number(xml, "/domain/memory") * KIB : 0);
    add_texts(rows, "bootloader", bootloader_name(wanted.bootloader),
              xml ? bootloader_of(xml) : NULL);
    if (vm)
        add_numbers(rows, "disks", count_wanted_disks(vm),
                    xml ? xml_query_number(xml, "count(/domain/devices/disk/serial)") : -1);
    if (wanted.gpus || status->gpus.len)
        add_numbers(rows, "gpus", wanted.gpus, xml ? count_attached_gpus(status, xml) : -1);
    add_texts(rows, "address", status->reserved_address,
              xml && status->run.leased ? status->ip_address : NULL);
}

static void compare_group(ComparisonRowList *rows, const InstanceGroup *group)
{
    add_numbers(rows, "replicas", group->spec.replicas, group->status.replicas);
    add_numbers(rows, "readyReplicas", group->spec.replicas, group->status.ready_replicas);
    add_numbers(rows, "updatedReplicas", group->spec.replicas, group->status.updated_replicas);
}

static void compare_disk(ComparisonRowList *rows, const Volume *disk)
{
    const VolumeClaim *claim = &disk->spec.persistent_volume_claim;
    add_sizes(rows, "size", claim->size,
              disk->status.provisioned ? quantity_bytes(disk->status.capacity) : 0);
    add_texts(rows, "storageClass", claim->storage_class_name, disk->status.storage_class_name);
}

ComparisonRowList *inspect_comparison(const Snapshot *snapshot, AnyObject any)
{
    const Object *object = any.object;
    ComparisonRowList *rows = g_new0(ComparisonRowList, 1);
    KindId kind = object->kind->id;
    const Vm *vm = inspect_machine_of(snapshot, object);
    const char *class_name =
        kind == KIND_INSTANCE ? as_instance(object)->spec.instance_class_name : NULL;
    const InstanceClass *class = as_instance_class(
        inspect_snapshot_find(snapshot, &kinds[KIND_INSTANCE_CLASS], NULL, class_name));
    if (class || vm)
        compare_machine(rows, snapshot,
                        class ? WANTED(class->spec.virtual_machine) : WANTED(vm->spec), vm);
    if (kind == KIND_INSTANCE_GROUP)
        compare_group(rows, as_instance_group(object));
    if (kind == KIND_DISK)
        compare_disk(rows, as_volume(object));
    if (object->status.observed_generation && !object_is_observed(object))
        add_numbers(rows, "generation", object->metadata.generation,
                    object->status.observed_generation);
    return rows;
}
