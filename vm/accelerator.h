/* Detects whether the host can run guests with KVM. */
#pragma once

#include <glib.h>

#define TCG_WARNING                                                                                \
    "KVM is not in use, so QEMU emulates the CPU (TCG) and guests run many times slower"

/* Returns the reason why KVM cannot run guests on this host, or NULL if it can. */
const char *accelerator_kvm_blocker(void);

/* Checks the text of /proc/cpuinfo for hardware virtualization support. */
gboolean accelerator_cpu_can_virtualize(const char *cpuinfo);
