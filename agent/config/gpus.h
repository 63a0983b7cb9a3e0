#pragma once

#include "agent/config/config.h"

#define GPU_SETS_GROUP "gpu-sets"

/* Reads [gpus] and [gpu-sets]. */
gboolean config_read_gpus(Config *config, GKeyFile *file, GError **error);
