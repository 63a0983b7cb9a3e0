#include "cluster/objects/pod.h"

#include "api/status.h"
#include "base/text.h"
#include "cluster/objects/demand.h"
#include "cluster/objects/instance.h"
#include "model/membership.h"

#define NAMESPACE_LABEL "dvpnode.io/namespace"
/* The digest that pod_is_equivalent compares. */
#define WEIGHT_ANNOTATION "dvpnode.io/weight"
#define MOVE_ANNOTATION "dvpnode.io/move"
#define POD_TERMS                                                                                  \
    "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"

static json_t *build_container(const json_t *demand)
{
    json_t *requests = demand_to_quantities(demand), *limits = json_copy(requests);
    /* Kubernetes requires a limit for every other resource. */
    json_object_del(limits, "cpu");
    json_object_del(limits, "memory");
    return json_pack("{s:s, s:s, s:s, s:{s:o, s:o}, s:{s:b, s:b, s:{s:[s]}, s:{s:s}}}", "name",
                     "placement", "image", "dvpnode.invalid/placement", "imagePullPolicy", "Never",
                     "resources", "requests", requests, "limits", limits, "securityContext",
                     "runAsNonRoot", TRUE, "allowPrivilegeEscalation", FALSE, "capabilities",
                     "drop", "ALL", "seccompProfile", "type", "RuntimeDefault");
}

static json_t *build_pod(PodSubject subject)
{
    const json_t *instance = subject.instance;
    const char *priority = json_text_at(subject.class_spec, "virtualMachine.priorityClassName");
    g_autoptr(json_t) demand = demand_of(subject.class_spec, subject.vm_class);
    json_t *pod = cluster_object_new(&pod_kind, SYSTEM_NAMESPACE, NULL), *labels = json_object();
    json_object_update(labels, json_at(instance, "metadata.labels"));
    json_object_set_new(labels, NAMESPACE_LABEL, json_string(object_namespace(instance)));
    json_put(pod, "metadata.labels", labels);
    json_put(pod, "spec",
             json_pack("{s:[o], s:s*, s:i, s:b, s:b}", "containers", build_container(demand),
                       "priorityClassName", text_or_null(priority), "terminationGracePeriodSeconds",
                       0, "automountServiceAccountToken", FALSE, "enableServiceLinks", FALSE));

    g_autofree char *key = cluster_key(instance);
    object_annotate(pod, POD_INSTANCE_ANNOTATION, key);
    object_annotate(pod, WEIGHT_ANNOTATION, object_uid(instance));
    g_autofree char *digest = json_digest(pod);
    object_annotate(pod, WEIGHT_ANNOTATION, digest);
    return pod;
}

static json_t *set_pod_name(json_t *pod, const json_t *instance)
{
    g_autofree char *digest = json_digest(pod);
    json_put(
        pod, "metadata.name",
        json_sprintf("%s-%.63s-%.10s", object_namespace(instance), object_name(instance), digest));
    return pod;
}

static void add_tolerations(json_t *pod, const json_t *given)
{
    size_t i;
    json_t *toleration;
    json_array_foreach (given, i, toleration) {
        /* The agent, not Kubernetes, decides how long a VM tolerates a taint. */
        json_t *permanent = json_deep_copy(toleration);
        json_put(permanent, "tolerationSeconds", NULL);
        json_array_append_new(json_ensure_array(pod, "spec.tolerations"), permanent);
    }
}

static void put_tolerations(json_t *pod, PodSubject subject)
{
    json_put(pod, "spec.tolerations",
             json_pack("[{s:s, s:s}, {s:s, s:s, s:s}, {s:s, s:s, s:s}]", "key", HOST_KEY,
                       "operator", "Exists", "key", "node.kubernetes.io/not-ready", "operator",
                       "Exists", "effect", "NoExecute", "key", "node.kubernetes.io/unreachable",
                       "operator", "Exists", "effect", "NoExecute"));
    add_tolerations(pod, json_at(subject.class_spec, "virtualMachine.tolerations"));
    add_tolerations(pod, json_at(subject.vm_class, "spec.tolerations"));
}

static void add_requirement(json_t *requirements, const char *key, const char *op, json_t *values)
{
    json_array_append_new(
        requirements, json_pack("{s:s, s:s, s:o*}", "key", key, "operator", op, "values", values));
}

static void add_label_requirements(json_t *requirements, json_t *labels)
{
    const char *key;
    json_t *value;
    json_object_foreach (labels, key, value)
        if (json_is_string(value))
            add_requirement(requirements, key, "In", json_pack("[O]", value));
}

/* Node selector terms are ORed, so each of the class's terms gets the common requirements. */
static void put_affinity(json_t *pod, PodSubject subject, const char *op, json_t *hosts)
{
    json_t *selector = json_at(subject.class_spec, "virtualMachine.nodeSelector"), *term;
    g_autoptr(json_t) common = json_array();
    add_requirement(common, HOST_KEY, "Exists", NULL);
    if (json_array_size(hosts))
        add_requirement(common, HOST_KEY, op, json_incref(hosts));
    add_label_requirements(common, selector);
    add_label_requirements(common, json_at(subject.vm_class, "spec.nodeSelector.matchLabels"));
    json_array_extend(common, json_at(subject.vm_class, "spec.nodeSelector.matchExpressions"));

    json_t *class_terms = json_at(selector, "nodeSelectorTerms");
    json_t *terms = json_array_size(class_terms) ? json_deep_copy(class_terms) : json_pack("[{}]");
    size_t i;
    json_array_foreach (terms, i, term)
        json_array_extend(json_ensure_array(term, "matchExpressions"), common);
    json_put(pod, POD_TERMS, terms);
}

static void put_spread(json_t *pod, const json_t *instance)
{
    const char *group = json_text_at(membership_owner(instance), "name");
    json_t *rules = json_deep_copy(json_at(instance, "spec." SPREAD_FIELD)), *rule;
    if (!rules && group)
        rules = json_pack("[{s:i, s:s, s:s}]", "maxSkew", 1, "topologyKey", HOST_NAME_LABEL,
                          "whenUnsatisfiable", "ScheduleAnyway");
    size_t i;
    json_array_foreach (rules, i, rule) {
        gboolean counts_group = group && !json_at(rule, "labelSelector");
        json_t *requirements = json_ensure_array(rule, "labelSelector.matchExpressions");
        add_requirement(requirements, NAMESPACE_LABEL, "In",
                        json_pack("[s]", object_namespace(instance)));
        if (counts_group)
            add_requirement(requirements, GROUP_LABEL, "In", json_pack("[s]", group));
        /* Otherwise a drained or unresponsive host would stay the emptiest and block the rest. */
        json_put_text(rule, "nodeTaintsPolicy", "Honor");
    }
    json_put(pod, "spec." SPREAD_FIELD, rules);
}

static json_t *build_unbound_pod(PodSubject subject, const char *op, json_t *hosts)
{
    json_t *pod = build_pod(subject);
    put_tolerations(pod, subject);
    put_affinity(pod, subject, op, hosts);
    put_spread(pod, subject.instance);
    return pod;
}

json_t *pod_for_placement(PodSubject subject)
{
    g_autoptr(json_t) hosts = json_array();
    size_t i;
    json_t *refusal;
    json_array_foreach (json_at(subject.instance, PLACEMENT_REFUSALS), i, refusal)
        json_array_append(hosts, json_at(refusal, "host"));
    return set_pod_name(build_unbound_pod(subject, "NotIn", hosts), subject.instance);
}

json_t *pod_for_migration(PodSubject subject)
{
    json_t *pod =
        build_unbound_pod(subject, "In", json_at(subject.instance, PLACEMENT_MOVE ".candidates"));
    object_annotate(pod, MOVE_ANNOTATION, json_text_at(subject.instance, PLACEMENT_MOVE ".id"));
    return set_pod_name(pod, subject.instance);
}

json_t *pod_for_reservation(PodSubject subject, const char *host)
{
    json_t *pod = build_pod(subject);
    json_put_text(pod, "spec.nodeName", host);
    json_put(pod, "spec.tolerations", json_pack("[{s:s}]", "operator", "Exists"));
    return set_pod_name(pod, subject.instance);
}

gboolean pod_is_equivalent(const json_t *a, const json_t *b)
{
    return g_strcmp0(object_annotation(a, WEIGHT_ANNOTATION),
                     object_annotation(b, WEIGHT_ANNOTATION)) == 0;
}

const char *pod_host(const json_t *pod)
{
    return json_text_at(pod, "spec.nodeName");
}

const char *pod_unschedulable_message(const json_t *pod)
{
    json_t *scheduled = condition_find(json_at(pod, "status"), "PodScheduled");
    return json_text_is(scheduled, "status", "False") ? json_text_at(scheduled, "message") : NULL;
}

const char *pod_instance_key(const json_t *pod)
{
    return object_annotation(pod, POD_INSTANCE_ANNOTATION);
}

void pod_trim(json_t *pod)
{
    json_put(pod, "spec", json_pack("{s:s*}", "nodeName", pod_host(pod)));
    json_put(pod, "metadata.labels", NULL);
    if (pod_host(pod))
        json_put(pod, "status", NULL);
}
