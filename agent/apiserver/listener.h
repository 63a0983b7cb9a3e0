#pragma once

#include <glib.h>

/* A listening socket at `path`, in place of one that no agent answers on. Anyone may connect: the
 * peer's credentials decide the rest. Returns -1 on failure. */
int listener_open(const char *path, GError **error);

/* A socket of systemd's stays, and holds new connections for the next agent. */
void listener_remove(const char *path);
