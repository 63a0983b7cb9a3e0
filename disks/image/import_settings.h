/* The settings in the [images] group of the agent's configuration. */
#pragma once

#include <glib.h>

typedef struct {
    GStrv dirs;  /* The directories that a file:// URL may point into. */
    char *proxy; /* If this or `no_proxy` is NULL, the environment supplies its value. */
    char *no_proxy;
    GStrv insecure_registries;
    unsigned stall_timeout_s;
    gint64 max_bytes;
} ImportSettings;
