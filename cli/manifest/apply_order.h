/* Orders the writes of `dvpnode apply`. Manifests may edit a class together with its instances and
 * groups, but the agent receives and acts on one object at a time. Such instances and groups are
 * therefore paused until their own edit arrives. Otherwise the new class, combined with their old
 * policy, could delete disks that the manifests mean to keep. */
#pragma once

#include "cli/manifest/manifest.h"
#include "client/client.h"

typedef struct {
    const Manifests *manifests;
    json_t *edited; /* Stored instances and groups that change along with their class, by key. */
    json_t *paused; /* Those of `edited` that this apply has paused and not yet sent, by key. */
} ApplyOrder;

/* Returns the DVPInstanceClass that an instance or a group names. NULL for any other object. */
const char *instance_class_name_of(const Object *object);

/* Returns the path of the field in which an instance or a group names its class. */
const char *document_class_field(const Document *document);

/* Returns the class of an instance, a group or a VM if it is in the manifests too, or NULL. */
const Document *document_find_class(const Manifests *manifests, const Document *document);

ApplyOrder apply_order_read(Client *client, const Manifests *manifests);
void apply_order_clear(ApplyOrder *order);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ApplyOrder, apply_order_clear)

/* Moves groups, instances and VMs after the objects that they depend on, and operations last. */
void apply_order_sort(Manifests *manifests);

gboolean apply_order_pause(ApplyOrder *order, Client *client, GError **error);

/* Returns the desired version of `stored`, which may be NULL. Writing it ends the pause. */
json_t *apply_order_wanted_object(const ApplyOrder *order, const Document *document,
                                  const json_t *stored);
void apply_order_mark_sent(ApplyOrder *order, const Document *document);

/* Prints which objects a failure has left paused. */
void apply_order_report_paused(const ApplyOrder *order);

/* Adds the manifests' class to a dry-run request for an object in `edited`, since a dry run does
 * not store the class. */
void apply_order_assume_class(const ApplyOrder *order, const Document *document, json_t *body);

/* Removes the effects on objects in `edited` from a class's status.forecast, since the responses
 * for those objects report their own. */
void apply_order_trim_effects(const ApplyOrder *order, json_t *response);
