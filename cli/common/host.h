/* Reads, cordons and taints the agent's own Host object. */
#pragma once

#include "client/client.h"

#define DRAINED_TAINT "dvpnode.io/drained"

/* Each function returns the resulting Host. */

json_t *host_fetch(Client *client, GError **error);
json_t *host_cordon(Client *client, GError **error);

/* Adds DRAINED_TAINT, with the effect NoExecute. */
json_t *host_taint(Client *client, GError **error);

/* Undoes both host_cordon and host_taint. */
json_t *host_uncordon(Client *client, GError **error);
