/* Lists the effects of an edit on VMs and disks, before the edit is stored. */
#pragma once

#include "agent/runtime/runtime.h"

typedef struct {
    const Runtime *runtime;
    const HostState *host;
    gboolean is_dry_run;
    /* A DVPInstanceClass to use instead of the stored class of the same name, or NULL. */
    const InstanceClass *assumed_class;
    EffectList *list;
    const Object *owner; /* The instance or group that the edit acts through. */
} DryRunEffects;

/* Adds an effect, with "would" or "will" before the message. An instance is listed as its VM. */
void effects_add(DryRunEffects *effects, AnyObject any, const char *action, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Returns the stored object of this kind and name in the namespace of an object, or NULL. */
const Object *effects_find_object(const DryRunEffects *effects, AnyObject any, KindId kind,
                                  const char *name);

/* Returns `assumed_class` if it has this name, or else the stored DVPInstanceClass, or NULL. */
const InstanceClass *effects_find_class(const DryRunEffects *effects, const char *name);
