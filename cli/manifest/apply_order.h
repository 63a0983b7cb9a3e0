#pragma once

#include "cli/manifest/manifest.h"
#include "client/client.h"

/* Files may edit a class together with its instances and groups, while the agent takes one object
 * at a time and acts on each. Such instances and groups are paused until their own edit arrives, or
 * the new class under their old policy could delete disks that the files would keep. */
typedef struct {
    const Manifests *manifests;
    json_t *edited; /* The stored instances and groups that change too, by key. */
    json_t *paused; /* Those that are paused for this, by key. */
} ApplyOrder;

/* The field of an instance or a group that names its class. */
const char *document_class_field(const Document *document);

/* The class of an instance, a group or a machine, if the files have it too. */
const Document *document_class_beside(const Manifests *manifests, const Document *document);

ApplyOrder apply_order_read(Client *client, const Manifests *manifests);
void apply_order_clear(ApplyOrder *order);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ApplyOrder, apply_order_clear)

/* Those that are judged by others come after them. */
void apply_order_sort(Manifests *manifests);

gboolean apply_order_pause(ApplyOrder *order, Client *client, GError **error);

/* What the stored object, which may be NULL, is to become. That ends its pause. */
json_t *apply_order_wanted_object(const ApplyOrder *order, const Document *document,
                                  const json_t *stored);
void apply_order_note_sent(ApplyOrder *order, const Document *document);

/* After a failure: says which are still paused. */
void apply_order_report_paused(const ApplyOrder *order);

/* In a dry run nothing is stored, so an instance or a group is given the class in the files. */
void apply_order_assume_class(const ApplyOrder *order, const Document *document, json_t *body);

/* Drops what a class's forecast says of those that change too, as they have their own. */
void apply_order_trim_forecast(const ApplyOrder *order, json_t *answer);
