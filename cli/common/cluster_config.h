/* Reads the kubeconfig file that gives access to a Kubernetes cluster. */
#pragma once

#include "client/endpoint.h"

/* Returns the endpoint for the cluster and user of the file's current context. */
Endpoint *cluster_config_read(const char *path, GError **error);

/* Returns the path that kubectl would use, or NULL if there is none. */
char *cluster_config_default_path(void);
