/* The targets of the LINK_INDEXED links by which the few VMs that hold these things are listed. */
#pragma once

#define GPU_CLAIMS_INDEX "index/gpu-claims"
#define NUMA_CELLS_INDEX "index/numa-cells"
#define DEDICATED_CPUS_INDEX "index/dedicated-cpus"
