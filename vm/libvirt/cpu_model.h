/* Queries the machine type, CPU models and CPU features that this host's QEMU offers to guests. */
#pragma once

#include "api/typed.h"
#include "vm/libvirt/connection.h"

typedef struct {
    char *machine_type; /* The versioned name of the newest q35. */
    GStrv usable_models;
    GStrv known_models;
    GStrv features; /* Only features that do not prevent migration. */
} GuestSupport;

GuestSupport *guest_support_read(virConnect *connection, gboolean kvm, GError **error);
void guest_support_free(GuestSupport *support);

/* Return NULL if the host supports the model or the features, or else a message that explains why
 * not and suggests a fix. */
char *cpu_model_blocker(const GuestSupport *support, const char *model);
char *cpu_features_blocker(const GuestSupport *support, const TextList *features);
