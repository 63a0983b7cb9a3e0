/* Validates and opens TCP listen addresses, written as ADDRESS:PORT. */
#pragma once

#include <glib.h>

/* `text` may be NULL. The error names the setting, and gives examples that use `example_port`. */
gboolean listen_address_check(const char *setting, const char *text, unsigned example_port,
                              GError **error);

/* Returns a listening socket, or -1. `text` must have passed listen_address_check. */
int listen_address_open(const char *setting, const char *text, GError **error);
