/* Tests that the target refuses an offer whose fields have the wrong type. */
#include "agent/migration/target/check.h"
#include "tests/unit/test.h"

#define API "'apiVersion': 'virtualization.deckhouse.io/v1alpha2', "
#define UID "0b7e7dee-87b9-4c1a-9a0d-5b2f1c3d4e5"
#define DEVICE "{'kind': 'VirtualDisk', 'name': 'root'}"
#define SHAPE                                                                                      \
    "'cpu': {'cores': 1, 'coreFraction': '100%'}, 'memory': {'size': '1Gi'}, 'bootloader': "       \
    "'BIOS', "                                                                                     \
    "'blockDeviceRefs': [" DEVICE "]"

typedef enum {
    IN_DISK,
    IN_VM,
    IN_OFFER
} Place;

/* Returns why a live offer is refused once the field at `path` is `value`, or NULL. */
static char *find_refusal(Place place, const char *path, const char *value)
{
    g_autoptr(json_t) offer = test_json(
        "{'live': true, 'probe': '" UID "0', 'shared': [], 'domain': {'xml': '<domain/>'}, "
        "'companions': [], 'parts': ["
        "{" API "'kind': 'VirtualDisk', "
        " 'metadata': {'name': 'root', 'namespace': 'default', 'uid': '" UID "1'}, "
        " 'spec': {'persistentVolumeClaim': {'size': '1Gi'}}, "
        " 'status': {'capacity': '1Gi', 'format': 'qcow2', 'storageClassName': 'local'}}, "
        "{" API "'kind': 'VirtualMachine', "
        " 'metadata': {'name': 'node', 'namespace': 'default', 'uid': '" UID "2'}, "
        " 'spec': {'virtualMachineClassName': 'generic', " SHAPE "}, "
        " 'status': {'macAddress': '52:54:00:00:00:01', 'run': {'settings': {" SHAPE "}}}}]}");
    g_autofree char *wrapped = g_strdup_printf("[%s]", value);
    g_autoptr(json_t) values = test_json(wrapped);
    json_put(place == IN_OFFER ? offer : json_array_get(json_at(offer, "parts"), place), path,
             json_incref(json_array_get(values, 0)));

    IncomingCheck check = { .offered = object_array_new() };
    g_autoptr(GError) error = NULL;
    typed_from_json(&check.offer, offer);
    gboolean is_valid = incoming_validate(&check, &error) != NULL;
    typed_clear(&check.offer);
    g_ptr_array_unref(check.offered);
    return is_valid ? NULL : g_strdup(error->message);
}

TEST(a_status_from_a_later_version_is_accepted)
{
    g_assert_null(find_refusal(IN_VM, "status.summary", "{'state': 'Novel', 'novel': 1}"));
}

TEST(mistyped_fields_are_refused)
{
    static const struct {
        Place place;
        const char *path, *value, *refusal;
    } cases[] = {
        { IN_OFFER, "companions", "'x'", "companions" },
        { IN_OFFER, "shared", "['x', 7]", "shared" },
        { IN_OFFER, "selector", "{'zone': 7}", "selector" },
        { IN_OFFER, "domain.serials", "['x', 7]", "domain.serials" },
        { IN_VM, "metadata.namespace", "''", "metadata" },
        { IN_VM, "status.blockDeviceRefs", "[" DEVICE ", 7]", "status.blockDeviceRefs" },
        { IN_VM, "status.blockDeviceRefs", "[{'kind': 'Novel', 'name': 'root'}]", "a device" },
        { IN_VM, "status.deviceUIDs", "{'x': 7}", "status.deviceUIDs" },
        { IN_VM, "status.machineType", "7", "status.machineType" },
        { IN_VM, "status.ipAddress", "[]", "status.ipAddress" },
        { IN_VM, "status.run.settings.blockDeviceRefs", "[" DEVICE ", 7]", "blockDeviceRefs" },
        { IN_VM, "status.run.settings.cpu.novel", "7", "novel" },
        { IN_VM, "status.run.settings.cpuModel.features", "['x', 7]", "cpuModel.features" },
        { IN_VM, "status.run.settings.gpus", "[7]", "gpus" },
        { IN_VM, "status.run.settings.hugepages", "7", "hugepages" },
        { IN_DISK, "status.base", "7", "base" },
        { IN_DISK, "status.base", "{}", "its image's id" },
        { IN_DISK, "status.base", "{'origin': 7}", "origin" },
        { IN_DISK, "status.retained", "7", "retained" },
        { IN_DISK, "status.retained", "{'from': 7}", "retained.from" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *refusal = find_refusal(cases[i].place, cases[i].path, cases[i].value);
        test_assert_contains(refusal, cases[i].refusal);
    }
}
