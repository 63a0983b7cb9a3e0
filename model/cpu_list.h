#pragma once

#include <glib.h>
#include <sched.h>

/* Sets of the host's CPUs, written as the kernel and libvirt write them: "0-3,8". */
gboolean cpu_list_parse(const char *text, cpu_set_t *cpus);
char *cpu_list_format(const cpu_set_t *cpus);

/* Takes `others` out of `cpus`. */
void cpu_list_remove(cpu_set_t *cpus, const cpu_set_t *others);
