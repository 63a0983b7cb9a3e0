#pragma once

#include "agent/runtime/agent_state.h"

/* What an edit does to machines and disks, worked out before it is stored. Each effect has the
 * kind, namespace and name of the object, an action, a message, and the key of the instance or
 * group that the edit reaches it through. */
typedef struct {
    const Agent *agent;
    gboolean is_dry_run;
    /* A DVPInstanceClass that counts in the place of the stored one of its name, or NULL. */
    const json_t *assumed_class;
    json_t *list;
    const json_t *owner; /* The instance or group that the edit acts through. */
} DryRunEffects;

/* The message continues "would" or "will". An instance is listed as its VM. */
void effects_add(DryRunEffects *effects, const json_t *object, const char *action,
                 const char *format, ...) G_GNUC_PRINTF(4, 5);

/* The stored object of this kind and name in the namespace of `object`, or NULL. */
json_t *effects_find_object(const DryRunEffects *effects, const json_t *object, KindId kind,
                            const char *name);

/* The assumed or else the stored DVPInstanceClass of this name, or NULL. */
const json_t *effects_find_class(const DryRunEffects *effects, const char *name);
