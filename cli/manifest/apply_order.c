#include "cli/manifest/apply_order.h"

#include "api/unstructured.h"
#include "base/text.h"
#include "cli/manifest/applied.h"
#include "cli/output/terminal.h"
#include "model/sizing.h"

const char *instance_class_name_of(const Object *object)
{
    if (object_kind(object) == &kinds[KIND_INSTANCE_GROUP])
        return as_instance_group(object)->spec.template.spec.instance_class_name;
    return object_kind(object) == &kinds[KIND_INSTANCE]
               ? as_instance(object)->spec.instance_class_name
               : NULL;
}

const char *document_class_field(const Document *document)
{
    return object_kind(document->object)->id == KIND_INSTANCE_GROUP
               ? "spec.template.spec.instanceClassName"
               : "spec.instanceClassName";
}

const Document *document_find_class(const Manifests *manifests, const Document *document)
{
    gboolean is_vm = object_kind(document->object)->id == KIND_VM;
    const char *name =
        is_vm ? sizing_class_name(document->object) : instance_class_name_of(document->object);
    return name ? manifests_find(manifests, is_vm ? KIND_VM_CLASS : KIND_INSTANCE_CLASS, name)
                : NULL;
}

/* The scale and rollout commands set these fields, so a manifest that omits them keeps them. */
static void keep_replicas_and_paused(const Document *document, const json_t *stored, json_t *wanted)
{
    const YamlNode *spec = node_get(document->node, "spec");
    const YamlNode *rollout = spec ? node_get(spec, "rollout") : NULL;
    if (!spec || !node_text(spec, "replicas"))
        json_put(wanted, "spec.replicas", json_incref(json_at(stored, "spec.replicas")));
    if (!rollout || !node_text(rollout, "paused"))
        json_put(wanted, "spec.rollout.paused",
                 json_incref(json_at(stored, "spec.rollout.paused")));
}

static gboolean has_document(const json_t *by_key, const Document *document)
{
    g_autofree char *key = object_key(document->object);
    return json_object_get(by_key, key) != NULL;
}

json_t *apply_order_wanted_object(const ApplyOrder *order, const Document *document,
                                  const json_t *stored)
{
    json_t *wanted = applied_object(stored, document->json);
    if (stored && document->object->kind->id == KIND_INSTANCE_GROUP)
        keep_replicas_and_paused(document, stored, wanted);
    if (has_document(order->paused, document))
        unstructured_annotate(wanted, PAUSED_ANNOTATION,
                              object_annotation(document->object, PAUSED_ANNOTATION));
    return wanted;
}

static json_t *fetch_stored(Client *client, const Document *document)
{
    g_autofree char *path = unstructured_path(document->json);
    return object_name(document->object) ? client_get(client, path, NULL) : NULL;
}

static void add_if_edited(ApplyOrder *order, Client *client, const Document *document,
                          const json_t *changed_classes)
{
    g_autoptr(json_t) stored = fetch_stored(client, document);
    g_autoptr(json_t) wanted = stored ? apply_order_wanted_object(order, document, stored) : NULL;
    g_autoptr(Object) before = object_from_json(stored);
    g_autofree char *key = object_key(document->object);
    if (!json_same(stored, wanted) &&
        (json_object_get(changed_classes, instance_class_name_of(before)) ||
         json_object_get(changed_classes, instance_class_name_of(document->object))))
        json_object_set(order->edited, key, stored);
}

ApplyOrder apply_order_read(Client *client, const Manifests *manifests)
{
    ApplyOrder order = { manifests, json_object(), json_object() };
    g_autoptr(json_t) changed_classes = json_object();
    for (guint i = 0; i < manifests->documents->len; i++) {
        const Document *document = manifests->documents->pdata[i];
        if (object_kind(document->object)->id != KIND_INSTANCE_CLASS)
            continue;
        g_autoptr(json_t) stored = fetch_stored(client, document);
        if (!json_same_at(stored, document->json, "spec"))
            json_object_set(changed_classes, object_name(document->object), json_true());
    }
    for (guint i = 0; json_object_size(changed_classes) && i < manifests->documents->len; i++) {
        const Document *document = manifests->documents->pdata[i];
        KindId kind = object_kind(document->object)->id;
        if (kind == KIND_INSTANCE || kind == KIND_INSTANCE_GROUP)
            add_if_edited(&order, client, document, changed_classes);
    }
    return order;
}

void apply_order_clear(ApplyOrder *order)
{
    json_decref(order->edited);
    json_decref(order->paused);
}

static int rank_of(const Document *document)
{
    KindId kind = object_kind(document->object)->id;
    if (kind == KIND_VM_OPERATION)
        return 2;
    return kind == KIND_INSTANCE_GROUP || kind == KIND_INSTANCE || kind == KIND_VM;
}

static int compare_ranks(gconstpointer a, gconstpointer b)
{
    return rank_of(*(Document *const *)a) - rank_of(*(Document *const *)b);
}

void apply_order_sort(Manifests *manifests)
{
    g_ptr_array_sort(manifests->documents, compare_ranks);
}

gboolean apply_order_pause(ApplyOrder *order, Client *client, GError **error)
{
    g_autoptr(json_t) patch = json_object();
    unstructured_annotate(patch, PAUSED_ANNOTATION, "true");
    const char *key;
    json_t *stored;
    json_object_foreach (order->edited, key, stored) {
        if (text_is_true(unstructured_annotation(stored, PAUSED_ANNOTATION)))
            continue;
        g_autofree char *path = unstructured_path(stored);
        json_t *paused = client_call(client, "PATCH", path, patch, NULL, error);
        if (json_object_set_new(order->paused, key, paused) != 0)
            return FALSE;
    }
    return TRUE;
}

void apply_order_mark_sent(ApplyOrder *order, const Document *document)
{
    g_autofree char *key = object_key(document->object);
    json_object_del(order->paused, key);
}

void apply_order_report_paused(const ApplyOrder *order)
{
    const char *key;
    json_t *paused;
    json_object_foreach (order->paused, key, paused) {
        g_autoptr(Object) object = object_from_json(paused);
        g_autofree char *arguments = object_arguments(object);
        say("%s is left paused, since it has not been edited along with its class. Apply the files "
            "again, and then run: dvpnode annotate %s " PAUSED_ANNOTATION "-",
            arguments, arguments);
    }
}

void apply_order_assume_class(const ApplyOrder *order, const Document *document, json_t *body)
{
    const Document *class = document_find_class(order->manifests, document);
    if (class && has_document(order->edited, document))
        json_put(body, "status.assumedClass", json_incref(class->json));
}

void apply_order_trim_effects(const ApplyOrder *order, json_t *response)
{
    if (unstructured_kind(response)->id != KIND_INSTANCE_CLASS)
        return;
    json_t *effects = json_at(response, "status.forecast");
    for (size_t i = json_array_size(effects); i-- > 0;)
        if (json_object_get(order->edited, json_text_at(json_array_get(effects, i), "through")))
            json_array_remove(effects, i);
}
