#pragma once

#include "agent/config/config.h"

/* Reads the group [host], and how long [agent] keeps its records. */
gboolean config_read_host(Config *config, GKeyFile *file, GError **error);
