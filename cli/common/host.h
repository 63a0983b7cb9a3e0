/* Reads, cordons and taints the agent's own Host object. */
#pragma once

#include "client/objects.h"

#define DRAINED_TAINT "dvpnode.io/drained"

/* Each function returns the resulting Host. */

Host *host_fetch(Client *client, GError **error);
Host *host_cordon(Client *client, GError **error);

/* Adds DRAINED_TAINT, with the effect NoExecute. */
Host *host_taint(Client *client, GError **error);

/* Undoes both host_cordon and host_taint. */
Host *host_uncordon(Client *client, GError **error);
