#pragma once

#include "cli/common/command.h"

typedef struct {
    json_t *patch;       /* A merge patch. One that stays empty is not sent. */
    const char *outcome; /* Such as "scaled". */
} Edit;

/* Fills in the edit for the object as it is now, or refuses it. A patch that holds only for that
 * version gets its resourceVersion, and the editor is then asked again after a conflict. */
typedef gboolean (*Editor)(const json_t *object, Edit *edit, gconstpointer data, GError **error);

/* Returns the object as the edit has left it. */
json_t *edit_object(Client *client, const json_t *object, Editor editor, gconstpointer data,
                    GError **error);

/* Edits each object of the targets, heeding --dry-run, and prints the outcomes. One failure does
 * not keep it from the rest. Returns the exit status. */
int edit_targets(const Options *options, const json_t *targets, Editor editor, gconstpointer data);
