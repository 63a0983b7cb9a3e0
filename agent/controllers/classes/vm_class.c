/* The VirtualMachineClass reconciler, which checks that this host can provide the class's CPU. */
#include "agent/controllers/classes/reconcilers.h"
#include "agent/host/hypervisor.h"
#include "agent/host/placement.h"
#include "agent/runtime/reconcile.h"
#include "model/node_match.h"

#define FEATURES "cpuFeatures.enabled"

/* Features are discovered once, so that a microcode or QEMU update leaves guest CPUs unchanged. */
static char *discover_features(ReconcileContext *ctx, const GuestSupport *support)
{
    g_autofree char *mismatch = node_selector_mismatch(
        store_host(ctx->agent->store), json_at(ctx->object, "spec.cpu.discovery.nodeSelector"));
    if (mismatch)
        return g_strconcat("there is no host to discover: its selector asks for ", mismatch, NULL);

    json_t *features = json_ensure_array(ctx->status, FEATURES);
    for (char **name = support->features; *name; name++)
        json_array_append_new(features, json_string(*name));
    return NULL;
}

static char *check_cpu(ReconcileContext *ctx, const GuestSupport *support)
{
    json_t *cpu = json_at(ctx->object, "spec.cpu");
    if (json_text_is(cpu, "type", "Model"))
        return cpu_model_blocker(support, json_text_at(cpu, "model"));
    if (json_text_is(cpu, "type", "Features"))
        json_put(ctx->status, FEATURES, json_deep_copy(json_at(cpu, "features")));
    return json_at(ctx->status, FEATURES)
               ? cpu_features_blocker(support, json_at(ctx->status, FEATURES))
               : discover_features(ctx, support);
}

static void reconcile_vm_class(ReconcileContext *ctx)
{
    const GuestSupport *support = ctx->agent->hypervisor->support;
    gboolean uses_host_cpu = g_str_has_prefix(json_text_at(ctx->object, "spec.cpu.type"), "Host");
    if (!uses_host_cpu && !support)
        return;

    g_autofree char *blocker = uses_host_cpu ? NULL : check_cpu(ctx, support);
    if (!blocker) {
        reconcile_report_ready(ctx);
        return;
    }
    status_report(ctx->status, "Pending", "CPUNotAvailable",
                  "A class's CPU cannot be edited; create another class.", "%s", blocker);
    condition_set_from_summary(ctx->status, "Ready", FALSE);
}

const Reconciler vm_class_reconciler = { .reconcile = reconcile_vm_class };
