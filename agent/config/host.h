/* Parses the [host] group of the configuration, and the retention times in [agent]. */
#pragma once

#include "agent/config/config.h"

gboolean config_read_host(Config *config, GKeyFile *file, GError **error);
