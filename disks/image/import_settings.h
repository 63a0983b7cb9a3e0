#pragma once

#include <glib.h>

/* The group [images] of the agent's configuration. */
typedef struct {
    GStrv dirs;  /* Where a file:// URL may point. */
    char *proxy; /* For both, NULL leaves it to the environment. */
    char *no_proxy;
    GStrv insecure_registries;
    unsigned stall_timeout_s;
    gint64 max_bytes;
} ImportSettings;
