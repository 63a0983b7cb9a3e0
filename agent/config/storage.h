/* Parses the [storage-folders] and [images] groups of the configuration. */
#pragma once

#include "agent/config/config.h"

#define STORAGE_DIRS_GROUP "storage-folders"

gboolean config_read_storage(Config *config, GKeyFile *file, GError **error);
