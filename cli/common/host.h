#pragma once

#include "client/client.h"

#define DRAINED_TAINT "dvpnode.io/drained"

/* Each returns the agent's own Host, as it is afterwards. */

json_t *host_fetch(Client *client, GError **error);
json_t *host_cordon(Client *client, GError **error);

/* Adds DRAINED_TAINT, with the effect NoExecute. */
json_t *host_taint(Client *client, GError **error);

/* Undoes both. */
json_t *host_uncordon(Client *client, GError **error);
