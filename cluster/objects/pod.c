#include "cluster/objects/pod.h"

#include "api/status.h"
#include "base/text.h"
#include "cluster/objects/demand.h"
#include "cluster/objects/instance.h"
#include "model/membership.h"

#define NAMESPACE_LABEL "dvpnode.io/namespace"
#define WEIGHT_ANNOTATION "dvpnode.io/weight"
#define MOVE_ANNOTATION "dvpnode.io/move"
#define POD_TERMS                                                                                  \
    "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"

static json_t *make_container(const json_t *demand)
{
    json_t *requests = demand_print(demand), *limits = json_copy(requests);
    /* Every other resource must have one. */
    json_object_del(limits, "cpu");
    json_object_del(limits, "memory");
    return json_pack("{s:s, s:s, s:s, s:{s:o, s:o}, s:{s:b, s:b, s:{s:[s]}, s:{s:s}}}", "name",
                     "placement", "image", "dvpnode.invalid/placement", "imagePullPolicy", "Never",
                     "resources", "requests", requests, "limits", limits, "securityContext",
                     "runAsNonRoot", TRUE, "allowPrivilegeEscalation", FALSE, "capabilities",
                     "drop", "ALL", "seccompProfile", "type", "RuntimeDefault");
}

static json_t *make_pod(PodSubject subject)
{
    const json_t *record = subject.record;
    const char *priority = json_text_at(subject.class_spec, "virtualMachine.priorityClassName");
    g_autoptr(json_t) demand = demand_of(subject.class_spec, subject.vm_class);
    json_t *pod = cluster_object_new(&pod_kind, SYSTEM_NAMESPACE, NULL), *labels = json_object();
    json_object_update(labels, json_at(record, "metadata.labels"));
    json_object_set_new(labels, NAMESPACE_LABEL, json_string(object_namespace(record)));
    json_put(pod, "metadata.labels", labels);
    json_put(pod, "spec",
             json_pack("{s:[o], s:s*, s:i, s:b, s:b}", "containers", make_container(demand),
                       "priorityClassName", text_is_empty(priority) ? NULL : priority,
                       "terminationGracePeriodSeconds", 0, "automountServiceAccountToken", FALSE,
                       "enableServiceLinks", FALSE));

    g_autofree char *key = cluster_key(record);
    object_annotate(pod, POD_INSTANCE_ANNOTATION, key);
    object_annotate(pod, WEIGHT_ANNOTATION, object_uid(record));
    g_autofree char *weight = json_digest(pod);
    object_annotate(pod, WEIGHT_ANNOTATION, weight);
    return pod;
}

static json_t *name_pod(json_t *pod, const json_t *record)
{
    g_autofree char *digest = json_digest(pod);
    json_put(pod, "metadata.name",
             json_sprintf("%s-%.63s-%.10s", object_namespace(record), object_name(record), digest));
    return pod;
}

static void add_tolerations(json_t *pod, const json_t *given)
{
    size_t i;
    json_t *toleration;
    json_array_foreach (given, i, toleration) {
        /* How long a machine stays is for its agent to count. */
        json_t *lasting = json_deep_copy(toleration);
        json_put(lasting, "tolerationSeconds", NULL);
        json_array_append_new(json_ensure_array(pod, "spec.tolerations"), lasting);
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

static void require(json_t *requirements, const char *key, const char *relation, json_t *values)
{
    json_array_append_new(requirements, json_pack("{s:s, s:s, s:o*}", "key", key, "operator",
                                                  relation, "values", values));
}

static void require_labels(json_t *requirements, json_t *labels)
{
    const char *key;
    json_t *value;
    json_object_foreach (labels, key, value)
        if (json_is_string(value))
            require(requirements, key, "In", json_pack("[O]", value));
}

/* One term has to match, so each of the class's gets all that holds in any case. */
static void put_affinity(json_t *pod, PodSubject subject, const char *relation, json_t *hosts)
{
    json_t *selector = json_at(subject.class_spec, "virtualMachine.nodeSelector"), *term;
    g_autoptr(json_t) common = json_array();
    require(common, HOST_KEY, "Exists", NULL);
    if (json_array_size(hosts))
        require(common, HOST_KEY, relation, json_incref(hosts));
    require_labels(common, selector);
    require_labels(common, json_at(subject.vm_class, "spec.nodeSelector.matchLabels"));
    json_array_extend(common, json_at(subject.vm_class, "spec.nodeSelector.matchExpressions"));

    json_t *own = json_at(selector, "nodeSelectorTerms");
    json_t *terms = json_array_size(own) ? json_deep_copy(own) : json_pack("[{}]");
    size_t i;
    json_array_foreach (terms, i, term)
        json_array_extend(json_ensure_array(term, "matchExpressions"), common);
    json_put(pod, POD_TERMS, terms);
}

static void put_spread(json_t *pod, const json_t *record)
{
    const char *group = json_text_at(membership_owner(record), "name");
    json_t *rules = json_deep_copy(json_at(record, "spec." SPREAD_FIELD)), *rule;
    if (!rules && group)
        rules = json_pack("[{s:i, s:s, s:s}]", "maxSkew", 1, "topologyKey", HOST_NAME_LABEL,
                          "whenUnsatisfiable", "ScheduleAnyway");
    size_t i;
    json_array_foreach (rules, i, rule) {
        gboolean counts_group = group && !json_at(rule, "labelSelector");
        json_t *requirements = json_ensure_array(rule, "labelSelector.matchExpressions");
        require(requirements, NAMESPACE_LABEL, "In", json_pack("[s]", object_namespace(record)));
        if (counts_group)
            require(requirements, GROUP_LABEL, "In", json_pack("[s]", group));
        /* Else a host that is drained or silent would stay the emptiest, and block the rest. */
        json_put_text(rule, "nodeTaintsPolicy", "Honor");
    }
    json_put(pod, "spec." SPREAD_FIELD, rules);
}

static json_t *make_free_pod(PodSubject subject, const char *relation, json_t *hosts)
{
    json_t *pod = make_pod(subject);
    put_tolerations(pod, subject);
    put_affinity(pod, subject, relation, hosts);
    put_spread(pod, subject.record);
    return pod;
}

json_t *pod_to_place(PodSubject subject)
{
    g_autoptr(json_t) hosts = json_array();
    size_t i;
    json_t *refusal;
    json_array_foreach (json_at(subject.record, PLACEMENT_REFUSALS), i, refusal)
        json_array_append(hosts, json_at(refusal, "host"));
    return name_pod(make_free_pod(subject, "NotIn", hosts), subject.record);
}

json_t *pod_to_migrate(PodSubject subject)
{
    json_t *pod =
        make_free_pod(subject, "In", json_at(subject.record, PLACEMENT_MOVE ".candidates"));
    object_annotate(pod, MOVE_ANNOTATION, json_text_at(subject.record, PLACEMENT_MOVE ".id"));
    return name_pod(pod, subject.record);
}

json_t *pod_to_reserve(PodSubject subject, const char *host)
{
    json_t *pod = make_pod(subject);
    json_put_text(pod, "spec.nodeName", host);
    json_put(pod, "spec.tolerations", json_pack("[{s:s}]", "operator", "Exists"));
    return name_pod(pod, subject.record);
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
