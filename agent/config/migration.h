#pragma once

#include "agent/config/config.h"

/* Reads the group [migration]. */
gboolean config_read_migration(Config *config, GKeyFile *file, GError **error);
