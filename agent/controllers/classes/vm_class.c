/* The VirtualMachineClass reconciler, which checks that this host can provide the class's CPU. */
#include "agent/controllers/classes/reconcilers.h"
#include "agent/host/hypervisor.h"
#include "agent/host/placement.h"
#include "agent/runtime/reconcile.h"
#include "model/node_match.h"

/* Features are discovered once, so that a microcode or QEMU update leaves guest CPUs unchanged. */
static char *discover_features(ReconcileContext *ctx, const GuestSupport *support)
{
    g_autofree char *mismatch = node_selector_mismatch(
        store_host(ctx->runtime->store), &ctx->vm_class->spec.cpu.discovery.node_selector);
    if (mismatch)
        return g_strconcat("there is no host to discover: its selector asks for ", mismatch, NULL);

    CpuFeatures *features = &ctx->vm_class->status.cpu_features;
    features->has_enabled = TRUE;
    for (char **name = support->features; *name; name++)
        texts_add(&features->enabled, *name);
    return NULL;
}

static char *check_cpu(ReconcileContext *ctx, const GuestSupport *support)
{
    const VmClassCpu *cpu = &ctx->vm_class->spec.cpu;
    CpuFeatures *features = &ctx->vm_class->status.cpu_features;
    if (cpu->type == CPU_TYPE_MODEL)
        return cpu_model_blocker(support, cpu->model);
    if (cpu->type == CPU_TYPE_FEATURES) {
        typed_set(&features->enabled, &cpu->features);
        features->has_enabled = TRUE;
    }
    return features->has_enabled ? cpu_features_blocker(support, &features->enabled)
                                 : discover_features(ctx, support);
}

static void reconcile_vm_class(ReconcileContext *ctx)
{
    const GuestSupport *support = ctx->host->hypervisor->support;
    CpuType type = ctx->vm_class->spec.cpu.type;
    gboolean uses_host_cpu = type == CPU_TYPE_HOST || type == CPU_TYPE_HOST_PASSTHROUGH;
    if (!uses_host_cpu && !support)
        return;

    g_autofree char *blocker = uses_host_cpu ? NULL : check_cpu(ctx, support);
    if (!blocker) {
        reconcile_report_ready(ctx);
        return;
    }
    status_report(ctx->object, REASON_CPU_NOT_AVAILABLE,
                  "A class's CPU cannot be edited; create another class.", "%s", blocker);
    condition_set_from_summary(ctx->object, "Ready", FALSE);
}

const Reconciler vm_class_reconciler = { .reconcile = reconcile_vm_class };
