#include "cluster/objects/pod.h"

#include "base/text.h"
#include "cluster/objects/demand.h"
#include "model/membership.h"

#define NAMESPACE_LABEL "dvpnode.io/namespace"
/* The digest that pod_is_equivalent compares. */
#define WEIGHT_ANNOTATION "dvpnode.io/weight"
#define MOVE_ANNOTATION "dvpnode.io/move"

static void add_container(Pod *pod, const json_t *demand)
{
    g_autoptr(json_t) security = json_pack(
        "{s:b, s:b, s:{s:[s]}, s:{s:s}}", "runAsNonRoot", TRUE, "allowPrivilegeEscalation", FALSE,
        "capabilities", "drop", "ALL", "seccompProfile", "type", "RuntimeDefault");
    PodContainer container = {
        .name = "placement",
        .image = "dvpnode.invalid/placement",
        .image_pull_policy = "Never",
        .security_context = security,
    };
    PodResources *resources = &list_append(&pod->spec.containers, &container)->resources;
    demand_to_quantities(demand, &resources->requests);
    /* Kubernetes requires a limit for every other resource. */
    typed_set(&resources->limits, &resources->requests);
    map_set(&resources->limits, "cpu", NULL);
    map_set(&resources->limits, "memory", NULL);
}

static char *digest_of(const Pod *pod)
{
    g_autoptr(json_t) json = object_to_json(&pod->object);
    return json_digest(json);
}

static Pod *build_pod(PodSubject subject)
{
    const Instance *instance = subject.instance;
    g_autoptr(json_t) demand = demand_of(subject.class_spec, subject.vm_class);
    Pod *pod = as_pod(object_new_of_kind(&pod_kind, SYSTEM_NAMESPACE, NULL));
    typed_set(&pod->object.metadata.labels, &instance->metadata.labels);
    map_set(&pod->object.metadata.labels, NAMESPACE_LABEL, object_namespace(instance));
    add_container(pod, demand);
    text_set(&pod->spec.priority_class_name,
             text_or_null(subject.class_spec->virtual_machine.priority_class_name));

    g_autofree char *key = cluster_key(instance);
    object_annotate(&pod->object, POD_INSTANCE_ANNOTATION, key);
    object_annotate(&pod->object, WEIGHT_ANNOTATION, object_uid(instance));
    g_autofree char *digest = digest_of(pod);
    object_annotate(&pod->object, WEIGHT_ANNOTATION, digest);
    return pod;
}

static Pod *set_pod_name(Pod *pod, const Instance *instance)
{
    g_autofree char *digest = digest_of(pod);
    text_take(&pod->object.metadata.name,
              g_strdup_printf("%s-%.63s-%.10s", object_namespace(instance), object_name(instance),
                              digest));
    return pod;
}

static void add_tolerations(Pod *pod, const TolerationList *given)
{
    list_foreach (toleration, given) {
        /* The agent, not Kubernetes, decides how long a VM tolerates a taint. */
        Toleration *permanent = list_append(&pod->spec.tolerations, toleration);
        optional_clear(permanent, toleration_seconds);
    }
}

static void tolerate(Pod *pod, const char *key, TaintEffect effect)
{
    list_append(
        &pod->spec.tolerations,
        &(Toleration){ .key = key, .operator= TOLERATION_OPERATOR_EXISTS, .effect = effect });
}

static void put_tolerations(Pod *pod, PodSubject subject)
{
    tolerate(pod, HOST_KEY, TAINT_EFFECT_UNSET);
    tolerate(pod, "node.kubernetes.io/not-ready", TAINT_EFFECT_NO_EXECUTE);
    tolerate(pod, "node.kubernetes.io/unreachable", TAINT_EFFECT_NO_EXECUTE);
    add_tolerations(pod, &subject.class_spec->virtual_machine.tolerations);
    add_tolerations(pod, &OR_EMPTY(subject.vm_class)->spec.tolerations);
}

static void require(LabelRequirementList *requirements, const char *key, LabelOperator op,
                    const TextList *values)
{
    list_append(requirements,
                &(LabelRequirement){ .key = key, .operator= op, .values = *OR_EMPTY(values) });
}

static void require_label(LabelRequirementList *requirements, const char *key, const char *value)
{
    require(requirements, key, LABEL_OPERATOR_IN, &(TextList){ &value, 1 });
}

static void add_common_requirements(LabelRequirementList *requirements, PodSubject subject,
                                    LabelOperator op, const TextList *hosts)
{
    require(requirements, HOST_KEY, LABEL_OPERATOR_EXISTS, NULL);
    if (hosts->len)
        require(requirements, HOST_KEY, op, hosts);
    /* A class's nodeSelector may have plain labels next to its terms. */
    const char *key;
    json_t *value;
    json_object_foreach (extra_fields(&subject.class_spec->virtual_machine.node_selector.extra),
                         key, value)
        if (json_is_string(value))
            require_label(requirements, key, json_string_value(value));
    const LabelSelector *selector = &OR_EMPTY(subject.vm_class)->spec.node_selector;
    list_foreach (label, &selector->match_labels)
        require_label(requirements, label->key, label->value);
    list_foreach (requirement, &selector->match_expressions)
        list_append(requirements, requirement);
}

/* Node selector terms are ORed, so each of the class's terms gets the common requirements. */
static void put_affinity(Pod *pod, PodSubject subject, LabelOperator op, const TextList *hosts)
{
    NodeAffinity *affinity = &pod->spec.affinity.node_affinity;
    NodeSelectorTermList *terms =
        &affinity->required_during_scheduling_ignored_during_execution.node_selector_terms;
    typed_set(terms, &subject.class_spec->virtual_machine.node_selector.node_selector_terms);
    if (!terms->len)
        list_append(terms, &(NodeSelectorTerm){});
    list_foreach (term, terms)
        add_common_requirements(&term->match_expressions, subject, op, hosts);
}

/* An explicit [] counts, as it turns off a group's default. */
static gboolean has_spread(const Instance *instance)
{
    g_autoptr(json_t) spec = typed_to_json(&instance->spec);
    return json_at(spec, "topologySpreadConstraints") != NULL;
}

static void put_spread(Pod *pod, const Instance *instance)
{
    const char *group = OR_EMPTY(membership_owner(instance))->name;
    SpreadConstraintList *rules = &pod->spec.topology_spread_constraints;
    typed_set(rules, &instance->spec.topology_spread_constraints);
    pod->spec.has_topology_spread_constraints = has_spread(instance);
    if (!pod->spec.has_topology_spread_constraints && group)
        list_append(
            rules, &(SpreadConstraint){ .max_skew = 1,
                                        .topology_key = HOST_NAME_LABEL,
                                        .when_unsatisfiable = WHEN_UNSATISFIABLE_SCHEDULE_ANYWAY });
    list_foreach (rule, rules) {
        gboolean counts_group = group && !typed_is_set(&rule->label_selector);
        LabelRequirementList *requirements = &rule->label_selector.match_expressions;
        require_label(requirements, NAMESPACE_LABEL, object_namespace(instance));
        if (counts_group)
            require_label(requirements, GROUP_LABEL, group);
        /* Otherwise a drained or unresponsive host would stay the emptiest and block the rest. */
        text_set(&rule->node_taints_policy, "Honor");
    }
}

static Pod *build_unbound_pod(PodSubject subject, LabelOperator op, const TextList *hosts)
{
    Pod *pod = build_pod(subject);
    put_tolerations(pod, subject);
    put_affinity(pod, subject, op, hosts);
    put_spread(pod, subject.instance);
    return pod;
}

Pod *pod_for_placement(PodSubject subject)
{
    g_auto(TextList) hosts = { 0 };
    list_foreach (refusal, &subject.instance->status.placement.refusals)
        texts_add(&hosts, refusal->host);
    return set_pod_name(build_unbound_pod(subject, LABEL_OPERATOR_NOT_IN, &hosts),
                        subject.instance);
}

Pod *pod_for_migration(PodSubject subject)
{
    const MoveRequest *move = &subject.instance->status.placement.move;
    Pod *pod = build_unbound_pod(subject, LABEL_OPERATOR_IN, &move->candidates);
    object_annotate(&pod->object, MOVE_ANNOTATION, move->id);
    return set_pod_name(pod, subject.instance);
}

Pod *pod_for_reservation(PodSubject subject, const char *host)
{
    Pod *pod = build_pod(subject);
    text_set(&pod->spec.node_name, host);
    tolerate(pod, NULL, TAINT_EFFECT_UNSET);
    return set_pod_name(pod, subject.instance);
}

gboolean pod_is_equivalent(const Pod *a, const Pod *b)
{
    return text_equal(object_annotation(&a->object, WEIGHT_ANNOTATION),
                      object_annotation(&b->object, WEIGHT_ANNOTATION));
}

const char *pod_unschedulable_message(const Pod *pod)
{
    list_foreach (condition, &pod->status.conditions)
        if (text_equal(condition->type, "PodScheduled"))
            return condition->status == CONDITION_STATUS_FALSE ? condition->message : NULL;
    return NULL;
}

const char *pod_instance_key(const Object *pod)
{
    return object_annotation(pod, POD_INSTANCE_ANNOTATION);
}

void pod_trim(Object *object)
{
    Pod *pod = as_pod(object);
    typed_set(&pod->spec, &(PodSpec){ .node_name = pod->spec.node_name });
    typed_clear(&object->metadata.labels);
    if (pod->spec.node_name)
        typed_clear(&pod->status);
}
