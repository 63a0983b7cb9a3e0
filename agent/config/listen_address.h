#pragma once

#include <glib.h>

/* A TCP port to listen on, written as ADDRESS:PORT. */

/* `text` may be NULL. The error names the setting, and has examples with `usual_port`. */
gboolean listen_address_check(const char *setting, const char *text, unsigned usual_port,
                              GError **error);

/* For text that has been checked. Returns -1 on failure. */
int listen_address_open(const char *setting, const char *text, GError **error);
