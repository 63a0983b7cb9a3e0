#pragma once

#include <glib.h>

/* The file that tells clients of a running proxy. Only its owner can read it. */
typedef struct Kubeconfig Kubeconfig;

typedef struct {
    const char *server;
    const char *certificate; /* In PEM. */
    const char *token;
    const char *namespace;
} KubeconfigValues;

/* The file appears whole. It replaces only an empty one, or that of a proxy that has ended. */
Kubeconfig *kubeconfig_write(const char *path, const KubeconfigValues *values, GError **error);

/* Leaves a file to which someone has added other clusters. */
void kubeconfig_remove(Kubeconfig *kubeconfig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kubeconfig, kubeconfig_remove)
