/* Reconciles a DVPInstanceClass: reports its node capacity, and how many more instances fit. */
#include "agent/controllers/group/group.h"
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/storage/storage_class.h"
#include "agent/host/allocator.h"
#include "agent/host/capacity.h"
#include "agent/host/gpu_pool.h"
#include "base/error.h"
#include "gpu/class.h"
#include "model/class_spec.h"
#include "model/expand.h"
#include "model/sizing.h"
#include "vm/settings.h"

#define GPUS "spec.virtualMachine.gpus"
#define ADDITIONAL_DISKS "spec.additionalDisks"

static void link_class(const json_t *class, Links *links)
{
    g_autoptr(GPtrArray) names = object_gpu_class_names(json_at(class, GPUS));
    links_add(links, LINK_FOLLOWS, g_strdup(ALLOCATOR_TARGET));
    links_add(links, LINK_FOLLOWS, object_key_for(KIND_VM_CLASS, NULL, sizing_class_name(class)));
    if (names->len)
        links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
    for (guint i = 0; i < names->len; i++)
        links_add(links, LINK_FOLLOWS, object_key_for(KIND_GPU_CLASS, NULL, names->pdata[i]));
}

static gint64 find_disk_bytes(const GArray *disks, const char *suffix)
{
    for (guint i = 0; i < disks->len; i++)
        if (g_str_equal(g_array_index(disks, ClassDisk, i).suffix, suffix))
            return class_disk_bytes(g_array_index(disks, ClassDisk, i).entry);
    return G_MAXINT64;
}

/* Each disk would also reject a size that does not fit, but only after the edit is accepted. */
static void check_growth(const Agent *agent, const json_t *before, const json_t *after,
                         Problems *problems)
{
    g_autoptr(GArray) old_disks = class_spec_disks(json_at(before, "spec"));
    g_autoptr(GArray) new_disks = class_spec_disks(json_at(after, "spec"));
    for (guint i = 0; i < new_disks->len; i++) {
        const ClassDisk *disk = &g_array_index(new_disks, ClassDisk, i);
        const char *name =
            class_disk_storage_class(disk->entry, storage_class_default(agent->store));
        gint64 bytes = class_disk_bytes(disk->entry);
        g_autofree char *field = g_strconcat(disk->field, ".size", NULL);
        g_autoptr(GError) error = NULL;
        if (bytes > find_disk_bytes(old_disks, disk->suffix) &&
            !storage_class_check_capacity(store_find(agent->store, KIND_STORAGE_CLASS, NULL, name),
                                          bytes, &error))
            problems_add(problems, SEVERITY_ERROR, field, "%s", error->message);
    }
}

/* An instance may have been switched to a class that did not exist yet. */
static void check_waiting_instances(const Agent *agent, const json_t *class, Problems *problems)
{
    g_autofree char *key = object_key(class);
    g_autoptr(GPtrArray) instances = list_holders(agent, key);
    for (guint i = 0; i < instances->len && !problems_have_severity(problems, SEVERITY_ERROR); i++)
        if (!json_text_is(instances->pdata[i], "spec.updatePolicy", "Recreate"))
            instance_check_new_disks(agent, json_at(instances->pdata[i], "status.classSnapshot"),
                                     class, ADDITIONAL_DISKS, problems);
}

static void admit_class(const Agent *agent, const json_t *before, const json_t *after,
                        Problems *problems)
{
    sizing_check(after, store_find(agent->store, KIND_VM_CLASS, NULL, sizing_class_name(after)),
                 SEVERITY_WARNING, problems);
    if (!before) {
        check_waiting_instances(agent, after, problems);
        return;
    }
    instance_check_new_disks(agent, json_at(before, "spec"), after, ADDITIONAL_DISKS, problems);
    g_autofree char *key = object_key(after);
    if (relations_is_taken(agent->relations, key, NULL))
        check_growth(agent, before, after, problems);
}

/* Returns the resource name that the vendor's device plugin uses for the class's GPUs, or NULL. */
static const char *find_resource_name(const ReconcileContext *ctx, const json_t *gpu_class)
{
    const GPtrArray *gpus = ctx->agent->gpus->scan->inventory->gpus;
    GpuClass class = gpu_class_read(gpu_class);
    for (guint i = 0; i < gpus->len; i++) {
        const PciFunction *gpu = gpus->pdata[i];
        if (gpu_class_matches(&class, gpu))
            return pci_is_nvidia(gpu)      ? "nvidia.com/gpu"
                   : gpu->vendor == 0x1002 ? "amd.com/gpu"
                                           : NULL;
    }
    return NULL;
}

static void increment(json_t *capacity, const char *name)
{
    const char *count = json_string_value(json_object_get(capacity, name));
    json_object_set_new(capacity, name,
                        json_sprintf("%lu", (count ? strtoul(count, NULL, 10) : 0) + 1));
}

static void report_node_capacity(ReconcileContext *ctx, const json_t *settings)
{
    json_t *capacity =
        json_pack("{s:o, s:O, s:O}", "cpu", json_sprintf("%u", settings_cores(settings)), "memory",
                  json_at(settings, "memory.size"), "ephemeral-storage",
                  json_at(ctx->object, "spec.rootDisk.size"));
    json_t *name;
    size_t i;
    json_array_foreach (json_at(settings, "gpus"), i, name) {
        json_t *class = reconcile_find(ctx, KIND_GPU_CLASS, json_string_value(name));
        const char *resource = class ? find_resource_name(ctx, class) : NULL;
        increment(capacity, "gpus");
        if (resource)
            increment(capacity, resource);
    }
    json_put(ctx->status, "nodeCapacity", capacity);
}

static void report_availability(ReconcileContext *ctx, const json_t *vm_class, gboolean is_usable)
{
    Agent *agent = ctx->agent;
    g_autoptr(json_t) vm = expand_sample_machine(json_at(ctx->object, "spec"));
    g_autoptr(json_t) settings = settings_of(vm, vm_class, 0);
    size_t gpus = json_array_size(json_at(settings, "gpus"));
    if (gpus && !agent->gpus->scan)
        return;

    report_node_capacity(ctx, settings);
    g_autoptr(GError) shortage = NULL;
    gint64 count =
        is_usable ? capacity_count(agent, json_at(ctx->object, "spec"), G_MAXINT64, &shortage) : 0;
    json_put(ctx->status, "lack",
             shortage && !count ? json_pack("{s:s, s:b}", "message", shortage->message, "ofRoom",
                                            error_is(shortage, ERROR_FAILED))
                                : NULL);
    json_put(ctx->status, "availableInstances", json_integer(count));
}

static void reconcile_class(ReconcileContext *ctx)
{
    json_t *vm_class = reconcile_find(ctx, KIND_VM_CLASS, sizing_class_name(ctx->object));
    g_autofree char *blocker = class_spec_blocker(ctx->object);
    g_autofree char *mismatch = sizing_mismatch(ctx->object, vm_class);
    report_availability(ctx, vm_class, !blocker && !mismatch);
    if (!blocker && !mismatch) {
        reconcile_report_ready(ctx);
        return;
    }
    status_report(ctx->status, "Pending", blocker ? "NotSupported" : "SizingPolicyNotMatched",
                  "Edit the class.", "%s", blocker ? blocker : mismatch);
    condition_set_from_summary(ctx->status, "Ready", FALSE);
}

const Reconciler instance_class_reconciler = {
    .link = link_class,
    .admit = admit_class,
    .dry_run_effects = instance_class_dry_run_effects,
    .reconcile = reconcile_class,
};
