/* Parses the values of settings. The table in settings.c gives each setting its parser. */
#pragma once

#include "agent/config/config.h"

typedef struct {
    const char *name; /* "[group] key", with which every error begins. */
    const char *key;
    const char *text; /* NULL if the setting is absent or empty, and has no default. */
    unsigned max;     /* Of a whole number. */
} SettingValue;

/* Checks a value, and stores it in the field of the Config that `field` points to. */
typedef gboolean ValueParser(const SettingValue *value, gpointer field, GError **error);

/* These only check, since the caller stores the text of a string field. */
ValueParser value_path, value_metrics_address, value_peer_address;

ValueParser value_unsigned, value_ratio, value_accelerator, value_subnet;
/* For a gint64. */
ValueParser value_millicpu, value_bytes, value_size, value_bandwidth;
/* For a GStrv. */
ValueParser value_list, value_paths, value_gpus;
/* For HostSettings. */
ValueParser value_dedicated_cpus;
/* These add one entry to `disk_dirs` or `gpu_sets`. */
ValueParser value_disk_dir, value_gpu_set;
