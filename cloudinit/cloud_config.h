/* Generates cloud-init user data for SSH logins, and combines it with the user's own. */
#pragma once

#include <glib.h>

/* Returns user data that authorizes `keys` for the image's default user. `user`, unless it is NULL,
 * renames that user. */
char *cloud_config_for_login(const GPtrArray *keys, const char *user);

/* Returns a cloud-config-archive of both parts, or NULL if `user_data` cannot be part of one. */
char *cloud_config_join(const GString *user_data, const char *login);
