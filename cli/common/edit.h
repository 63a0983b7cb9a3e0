/* Modifies objects with merge patches, and retries after a conflict. */
#pragma once

#include "api/object.h"
#include "cli/common/command.h"

typedef struct {
    json_t *patch;       /* A merge patch, which is not sent if it stays empty. */
    const char *outcome; /* Such as "scaled". */
} Edit;

/* Fills in `edit` for the current object, or fails. If the patch is valid only for this version,
 * the editor adds the resourceVersion to it, and is called again after a conflict. */
typedef gboolean (*Editor)(const Object *object, Edit *edit, gconstpointer data, GError **error);

/* Returns the edited object. */
Object *edit_object(Client *client, AnyObject object, Editor editor, gconstpointer data,
                    GError **error);

/* Edits every object that the targets select, honouring --dry-run, and prints the outcomes.
 * Continues after a failure, unless the agent is unreachable. Returns the exit status. */
int edit_targets(const Options *options, const json_t *targets, Editor editor, gconstpointer data);
