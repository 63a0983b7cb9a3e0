/* Parses the [gpus] and [gpu-sets] groups of the configuration. */
#pragma once

#include "agent/config/config.h"

#define GPU_SETS_GROUP "gpu-sets"

gboolean config_read_gpus(Config *config, GKeyFile *file, GError **error);
