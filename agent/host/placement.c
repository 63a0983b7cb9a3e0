#include "agent/host/placement.h"

#include "model/node_match.h"

static TolerationList *list_tolerations(const Vm *vm, const VmClass *vm_class)
{
    TolerationList *tolerations = typed_dup(&vm->spec.tolerations);
    list_foreach (toleration, &OR_EMPTY(vm_class)->spec.tolerations)
        list_append(tolerations, toleration);
    return tolerations;
}

static char *taint_blocker(const Host *host, const TolerationList *tolerations, TaintEffect effect)
{
    list_foreach (taint, &OR_EMPTY(host)->spec.taints) {
        if (taint->effect != effect || node_toleration_s(taint, tolerations) == TOLERATED_FOREVER)
            continue;
        g_autofree char *text = node_taint_format(taint);
        return g_strdup_printf("the host has the taint %s, which it does not tolerate", text);
    }
    return NULL;
}

static char *selector_blocker(const Host *host, const Vm *vm, const VmClass *vm_class)
{
    g_autofree char *labels = node_labels_mismatch(host, &vm->spec.node_selector);
    g_autofree char *terms = node_terms_mismatch(host, vm_node_terms(vm));
    g_autofree char *class_mismatch =
        node_selector_mismatch(host, &OR_EMPTY(vm_class)->spec.node_selector);
    if (labels || terms)
        return g_strconcat("its node selector asks for ", labels ? labels : terms, NULL);
    return class_mismatch ? g_strdup_printf("its VirtualMachineClass %s asks for %s",
                                            object_name(vm_class), class_mismatch)
                          : NULL;
}

char *placement_blocker(const Host *host, const Vm *vm, const VmClass *vm_class, gboolean is_new)
{
    g_autoptr(TolerationList) tolerations = list_tolerations(vm, vm_class);
    char *blocker = taint_blocker(host, tolerations, TAINT_EFFECT_NO_EXECUTE);
    if (!blocker && is_new)
        blocker = taint_blocker(host, tolerations, TAINT_EFFECT_NO_SCHEDULE);
    if (!blocker && is_new && OR_EMPTY(host)->spec.unschedulable)
        blocker = g_strdup("the host is unschedulable, and takes no new VM");
    return blocker ? blocker : selector_blocker(host, vm, vm_class);
}

gint64 placement_toleration_s(const Host *host, const Vm *vm, const VmClass *vm_class)
{
    g_autoptr(TolerationList) tolerations = list_tolerations(vm, vm_class);
    gint64 stay_s = TOLERATED_FOREVER;
    list_foreach (taint, &OR_EMPTY(host)->spec.taints)
        if (taint->effect == TAINT_EFFECT_NO_EXECUTE)
            stay_s = MIN(stay_s, node_toleration_s(taint, tolerations));
    return MAX(stay_s, 0);
}
