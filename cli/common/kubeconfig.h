/* Writes the kubeconfig file through which clients reach a running `dvpnode proxy`. Only the file's
 * owner can read it. */
#pragma once

#include <glib.h>

typedef struct Kubeconfig Kubeconfig;

typedef struct {
    const char *server;
    const char *certificate; /* In PEM. */
    const char *token;
    const char *namespace;
} KubeconfigValues;

/* Writes the file atomically. Replaces only an empty file, or that of a proxy that has exited. */
Kubeconfig *kubeconfig_write(const char *path, const KubeconfigValues *values, GError **error);

/* Frees `kubeconfig` and deletes the file, unless someone has added other clusters to it. */
void kubeconfig_remove(Kubeconfig *kubeconfig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kubeconfig, kubeconfig_remove)
