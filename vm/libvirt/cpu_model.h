#pragma once

#include "base/json.h"
#include "vm/libvirt/connection.h"

/* What this host's QEMU can give a guest. */
typedef struct {
    char *machine_type; /* The versioned name of the newest q35. */
    GStrv usable_models;
    GStrv known_models;
    GStrv features; /* Those that leave a guest free to migrate. */
} GuestSupport;

GuestSupport *guest_support_read(virConnect *connection, gboolean kvm, GError **error);
void guest_support_free(GuestSupport *support);

/* Both say why the host cannot do it, and the way out, or give NULL. */
char *cpu_model_blocker(const GuestSupport *support, const char *model);
char *cpu_features_blocker(const GuestSupport *support, const json_t *features);
