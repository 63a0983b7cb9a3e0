#pragma once

#include <glib.h>

#define TCG_WARNING                                                                                \
    "KVM is not in use, so QEMU emulates the CPU (TCG) and guests run many times slower"

/* Why KVM cannot run guests on this host, or NULL if it can. */
const char *accelerator_kvm_blocker(void);

/* Whether the text of /proc/cpuinfo shows hardware virtualization. */
gboolean accelerator_cpu_can_virtualize(const char *cpuinfo);
