#include "agent/host/placement.h"

#include "model/node_match.h"

static json_t *list_tolerations(const json_t *vm, const json_t *vm_class)
{
    json_t *tolerations = json_array();
    json_array_extend(tolerations, json_at(vm, "spec.tolerations"));
    json_array_extend(tolerations, json_at(vm_class, "spec.tolerations"));
    return tolerations;
}

static char *taint_blocker(const json_t *host, const json_t *tolerations, const char *effect)
{
    size_t i;
    json_t *taint;
    json_array_foreach (json_at(host, "spec.taints"), i, taint) {
        if (!json_text_is(taint, "effect", effect) ||
            node_toleration_s(taint, tolerations) == TOLERATED_FOREVER)
            continue;
        g_autofree char *text = node_taint_format(taint);
        return g_strdup_printf("the host has the taint %s, which it does not tolerate", text);
    }
    return NULL;
}

static char *selector_blocker(const json_t *host, const json_t *vm, const json_t *vm_class)
{
    g_autofree char *labels = node_labels_mismatch(host, json_at(vm, "spec.nodeSelector"));
    g_autofree char *terms = node_terms_mismatch(host, json_at(vm, VM_NODE_TERMS));
    g_autofree char *class_mismatch =
        node_selector_mismatch(host, json_at(vm_class, "spec.nodeSelector"));
    if (labels || terms)
        return g_strconcat("its node selector asks for ", labels ? labels : terms, NULL);
    return class_mismatch ? g_strdup_printf("its VirtualMachineClass %s asks for %s",
                                            object_name(vm_class), class_mismatch)
                          : NULL;
}

char *placement_blocker(const json_t *host, const json_t *vm, const json_t *vm_class,
                        gboolean is_new)
{
    g_autoptr(json_t) tolerations = list_tolerations(vm, vm_class);
    char *blocker = taint_blocker(host, tolerations, "NoExecute");
    if (!blocker && is_new)
        blocker = taint_blocker(host, tolerations, "NoSchedule");
    if (!blocker && is_new && json_is_true(json_at(host, "spec.unschedulable")))
        blocker = g_strdup("the host is unschedulable, and takes no new VM");
    return blocker ? blocker : selector_blocker(host, vm, vm_class);
}

gint64 placement_toleration_s(const json_t *host, const json_t *vm, const json_t *vm_class)
{
    g_autoptr(json_t) tolerations = list_tolerations(vm, vm_class);
    gint64 stay_s = TOLERATED_FOREVER;
    size_t i;
    json_t *taint;
    json_array_foreach (json_at(host, "spec.taints"), i, taint)
        if (json_text_is(taint, "effect", "NoExecute"))
            stay_s = MIN(stay_s, node_toleration_s(taint, tolerations));
    return MAX(stay_s, 0);
}
