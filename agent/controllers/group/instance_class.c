/* Reconciles a DVPInstanceClass: reports its node capacity, and how many more instances fit. */
#include "agent/controllers/group/group.h"
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/storage/storage_class.h"
#include "agent/host/allocator.h"
#include "agent/host/capacity.h"
#include "agent/host/gpu_pool.h"
#include "base/error.h"
#include "base/text.h"
#include "gpu/class.h"
#include "model/class_spec.h"
#include "model/expand.h"
#include "model/sizing.h"
#include "vm/settings.h"

#define ADDITIONAL_DISKS "spec.additionalDisks"

static void link_class(const InstanceClass *class, Links *links)
{
    g_autoptr(GPtrArray) names = gpu_class_names(&class->spec.virtual_machine.gpus);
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
static void check_growth(const Runtime *runtime, const InstanceClass *before,
                         const InstanceClass *after, Problems *problems)
{
    g_autoptr(GArray) old_disks = class_spec_disks(&before->spec);
    g_autoptr(GArray) new_disks = class_spec_disks(&after->spec);
    for (guint i = 0; i < new_disks->len; i++) {
        const ClassDisk *disk = &g_array_index(new_disks, ClassDisk, i);
        const char *name =
            class_disk_storage_class(disk->entry, storage_class_default_name(runtime->store));
        const Object *class = store_find(runtime->store, KIND_STORAGE_CLASS, NULL, name);
        gint64 bytes = class_disk_bytes(disk->entry);
        g_autofree char *field = g_strconcat(disk->field, ".size", NULL);
        g_autoptr(GError) error = NULL;
        if (bytes > find_disk_bytes(old_disks, disk->suffix) &&
            !storage_class_check_capacity(as_storage_class(class), bytes, &error))
            problems_add(problems, SEVERITY_ERROR, field, "%s", error->message);
    }
}

/* An instance may have been switched to a class that did not exist yet. */
static void check_waiting_instances(const Runtime *runtime, const InstanceClass *class,
                                    Problems *problems)
{
    g_autofree char *key = object_key(class);
    g_autoptr(GPtrArray) instances = list_holders(runtime, key);
    for (guint i = 0; i < instances->len && !problems_have_severity(problems, SEVERITY_ERROR);
         i++) {
        const Instance *instance = instances->pdata[i];
        if (instance->kind->id == KIND_INSTANCE &&
            instance->spec.update_policy != UPDATE_POLICY_RECREATE)
            instance_check_new_disks(runtime, &instance->status.class_snapshot, class,
                                     ADDITIONAL_DISKS, problems);
    }
}

static void admit_class(const AdmissionContext *ctx, const InstanceClass *before,
                        const InstanceClass *after, Problems *problems)
{
    const Object *vm_class =
        store_find(ctx->runtime->store, KIND_VM_CLASS, NULL, sizing_class_name(after));
    sizing_check(after, as_vm_class(vm_class), SEVERITY_WARNING, problems);
    if (!before) {
        check_waiting_instances(ctx->runtime, after, problems);
        return;
    }
    instance_check_new_disks(ctx->runtime, &before->spec, after, ADDITIONAL_DISKS, problems);
    g_autofree char *key = object_key(after);
    if (relations_is_taken(ctx->runtime->relations, key, NULL))
        check_growth(ctx->runtime, before, after, problems);
}

/* Returns the resource name that the vendor's device plugin uses for the class's GPUs, or NULL. */
static const char *find_resource_name(const ReconcileContext *ctx, const GpuClass *class)
{
    const GPtrArray *gpus = ctx->host->gpus->scan->inventory->gpus;
    for (guint i = 0; i < gpus->len; i++) {
        const PciFunction *gpu = gpus->pdata[i];
        if (gpu_class_matches(class, gpu))
            return pci_is_nvidia(gpu)      ? "nvidia.com/gpu"
                   : gpu->vendor == 0x1002 ? "amd.com/gpu"
                                           : NULL;
    }
    return NULL;
}

static void increment(TextMap *capacity, const char *name)
{
    g_autofree char *count =
        g_strdup_printf("%" G_GINT64_FORMAT, text_number_after(map_get(capacity, name), "") + 1);
    map_set(capacity, name, count);
}

static void report_node_capacity(ReconcileContext *ctx, const Settings *settings)
{
    TextMap *capacity = &ctx->instance_class->status.node_capacity;
    g_autofree char *cores = g_strdup_printf("%u", settings_cores(settings));
    typed_clear(capacity);
    map_set(capacity, "cpu", cores);
    map_set(capacity, "memory", settings->memory.size);
    map_set(capacity, "ephemeral-storage", ctx->instance_class->spec.root_disk.size);
    list_foreach (name, &settings->gpus) {
        const GpuClass *class = as_gpu_class(reconcile_find(ctx, KIND_GPU_CLASS, *name));
        const char *resource = class ? find_resource_name(ctx, class) : NULL;
        increment(capacity, "gpus");
        if (resource)
            increment(capacity, resource);
    }
}

static void report_availability(ReconcileContext *ctx, const VmClass *vm_class, gboolean is_usable)
{
    const InstanceClassSpec *spec = &ctx->instance_class->spec;
    InstanceClassStatus *status = &ctx->instance_class->status;
    g_autoptr(Vm) vm = expand_sample_machine(spec);
    g_autoptr(Settings) settings = settings_of(vm, vm_class, 0);
    if (settings->gpus.len && !ctx->host->gpus->scan)
        return;

    report_node_capacity(ctx, settings);
    g_autoptr(GError) shortage = NULL;
    gint64 count = is_usable ? capacity_count(ctx->host, spec, G_MAXINT64, &shortage) : 0;
    optional_set(status, available_instances, count);
    if (shortage && !count)
        typed_set(&status->lack,
                  &(InstanceShortage){ .message = shortage->message,
                                       .of_room = error_is(shortage, ERROR_FAILED) });
    else
        typed_clear(&status->lack);
}

static void reconcile_class(ReconcileContext *ctx)
{
    const VmClass *vm_class =
        as_vm_class(reconcile_find(ctx, KIND_VM_CLASS, sizing_class_name(ctx->object)));
    g_autofree char *blocker = class_spec_blocker(as_instance_class(ctx->stored));
    g_autofree char *mismatch = sizing_mismatch(ctx->object, vm_class);
    report_availability(ctx, vm_class, !blocker && !mismatch);
    if (!blocker && !mismatch) {
        reconcile_report_ready(ctx);
        return;
    }
    status_report(ctx->object, blocker ? REASON_NOT_SUPPORTED : REASON_SIZING_POLICY_NOT_MATCHED,
                  "Edit the class.", "%s", blocker ? blocker : mismatch);
    condition_set_from_summary(ctx->object, "Ready", FALSE);
}

const Reconciler instance_class_reconciler = {
    .link = link_class,
    .admit = admit_class,
    .dry_run_effects = instance_class_dry_run_effects,
    .reconcile = reconcile_class,
};
