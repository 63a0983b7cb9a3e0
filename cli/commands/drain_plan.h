/* Decides what a drain does with each VM on the host. */
#pragma once

#include "client/objects.h"

typedef enum {
    DRAIN_MIGRATE,        /* The VM may migrate, though perhaps no peer accepts it. */
    DRAIN_STAY,           /* The VM may not migrate to any target. */
    DRAIN_AWAIT_OUTGOING, /* A migration has already been requested. */
    DRAIN_AWAIT_SETTLED,  /* The VM is migrating in, or its last migration is still finishing. */
} DrainAction;

typedef struct {
    DrainAction action;
    Vm *vm;               /* Only a name and a namespace for an incoming VM. */
    Operation *operation; /* The dry run, the real operation for DRAIN_AWAIT_OUTGOING, or NULL. */
    Migration *migration; /* The incoming Migration, or NULL. */
} DrainItem;

/* Returns a DrainItem for each VM that is not being deleted and whose object_key is not in `done`.
 * Changes nothing. `to` is the target peer, or NULL for any. */
GPtrArray *drain_plan(Client *client, const char *to, GHashTable *done, GError **error);

/* Checks whether a Migration is still bringing its VM to this host. */
gboolean drain_plan_is_incoming(const Migration *migration);

/* Formats the reasons why an operation's VM stays or cannot migrate, on one line. */
char *drain_plan_reasons(const Operation *operation);

void drain_plan_print(const GPtrArray *plan, gboolean stops);
