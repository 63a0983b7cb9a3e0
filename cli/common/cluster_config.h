#pragma once

#include "client/endpoint.h"

/* The cluster and user of a kubeconfig's current context. */
Endpoint *cluster_config_read(const char *path, GError **error);

/* The file that kubectl would use, or NULL if there is none. */
char *cluster_config_usual_path(void);
