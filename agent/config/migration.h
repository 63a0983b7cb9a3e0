/* Parses the [migration] group of the configuration. */
#pragma once

#include "agent/config/config.h"

gboolean config_read_migration(Config *config, GKeyFile *file, GError **error);
