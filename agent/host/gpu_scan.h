#pragma once

#include "agent/config/config.h"
#include "gpu/eligibility.h"

/* One look at the host's GPUs, and at who other than the agent has them. */
typedef struct {
    GpuInventory *inventory;
    gboolean any_usable; /* If not, as with a lone boot display, nobody is asked who has what. */
    GHashTable *processes;
    GPtrArray *hostdevs; /* NULL if libvirt has not told. */
} GpuSurvey;

/* Reads sysfs and /proc. The hostdevs are left to the caller, who knows how long it can wait. */
GpuSurvey *gpu_survey_new(const Config *config);
void gpu_survey_free(GpuSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuSurvey, gpu_survey_free)

/* Forgets the domains and the QEMU processes of the machines among `objects`. */
void gpu_survey_drop_own(GpuSurvey *survey, const GPtrArray *objects);

/* Whether any domain or process has a device. */
gboolean gpu_survey_found_users(const GpuSurvey *survey);

/* All that stands against each function. See gpu_claims_collect for `objects`. */
GpuUses *gpu_survey_uses(const GpuSurvey *survey, const Config *config, const GPtrArray *objects);
