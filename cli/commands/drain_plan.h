#pragma once

#include "client/client.h"

typedef enum {
    DRAIN_MIGRATE,        /* It may move, though perhaps no peer takes it. */
    DRAIN_STAY,           /* It may not move, whatever the target. */
    DRAIN_AWAIT_OUTGOING, /* Someone has asked for its move already. */
    DRAIN_AWAIT_SETTLED,  /* It is arriving, or its last migration is being wound up. */
} DrainAction;

/* What a drain does about one machine. */
typedef struct {
    DrainAction action;
    json_t *vm;        /* Only a name and a namespace, if its object is yet to arrive. */
    json_t *move;      /* The dry run. For DRAIN_AWAIT_OUTGOING, the operation. Or NULL. */
    json_t *migration; /* The one that it arrives by, or NULL. */
} DrainItem;

/* An item for each machine whose object_key is not in `done`, unless it is being deleted. Changes
 * nothing. `to` may be NULL. */
GPtrArray *drain_plan(Client *client, const char *to, GHashTable *done, GError **error);

/* Whether a Migration is still bringing its machine here. */
gboolean drain_plan_is_incoming(const json_t *migration);

/* Why it stays or cannot move, on one line. */
char *drain_plan_reasons(const json_t *move);

void drain_plan_print(const GPtrArray *plan, gboolean stops);
