#pragma once

#include <glib.h>

/* User data that lets `keys` log in as the image's default user, which `user` renames unless it is
 * NULL. */
char *cloud_config_for_login(const GPtrArray *keys, const char *user);

/* User data that does what both do. NULL if `own` is of a kind that cannot be a part. */
char *cloud_config_join(const GString *own, const char *login);
