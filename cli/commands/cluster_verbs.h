/* The `manifests` and `fence` verbs of dvpnode cluster. Both return the exit status, and use the
 * same kubeconfig as kubectl if `kubeconfig` is NULL. */
#pragma once

#include <glib.h>

/* Prints the CRDs, roles and policies that the cluster needs. `with_deckhouse` says whether to
 * include Deckhouse's CRDs; if it is NULL, the cluster is queried to decide. */
int cluster_print_manifests(const char *kubeconfig, const gboolean *with_deckhouse,
                            const char *const *secret_namespaces);

/* Taints an unresponsive host's Node as out of service. Prompts first, unless `is_confirmed`. */
int cluster_fence(const char *kubeconfig, const char *name, gboolean is_confirmed);
