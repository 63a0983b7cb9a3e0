#pragma once

#include <glib.h>

/* Each returns the exit status. `kubeconfig` NULL is the one that kubectl would use. */

/* `deckhouse_definitions` is NULL to ask the cluster, or else whether to print those. */
int cluster_print_manifests(const char *kubeconfig, const gboolean *deckhouse_definitions,
                            const char *const *secret_namespaces);

int cluster_fence(const char *kubeconfig, const char *name, gboolean is_confirmed);
