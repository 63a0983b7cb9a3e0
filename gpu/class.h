/* Matches GPUs against the selector of a GPUClass, and suggests classes for a host's GPUs. */
#pragma once

#include "api/object.h"
#include "gpu/pci.h"

/* An empty list in the selector does not restrict the match. */
gboolean gpu_class_matches(const GpuClass *class, const PciFunction *gpu);

/* Returns an array with a GPUClass for each model in `gpus`, named after the model. */
GPtrArray *gpu_class_suggest(const GPtrArray *gpus);
