/* Writes the NoCloud seed ISO from which cloud-init configures a guest. */
#pragma once

#include <glib.h>

typedef struct {
    const char *instance_id; /* cloud-init runs its first-boot steps again when this changes. */
    const char *host_name;
    const char *mac;
    GBytes *userdata; /* NULL for none. */
} Seed;

/* Writes the ISO atomically, by rename. The user data is copied byte for byte. */
gboolean seed_write(const Seed *seed, const char *path, GError **error);
