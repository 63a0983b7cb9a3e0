/* Sets of host CPUs, in the list syntax of the kernel and libvirt: "0-3,8". */
#pragma once

#include <glib.h>
#include <sched.h>

gboolean cpu_list_parse(const char *text, cpu_set_t *cpus);
char *cpu_list_format(const cpu_set_t *cpus);

/* Removes `others` from `cpus`. */
void cpu_list_remove(cpu_set_t *cpus, const cpu_set_t *others);
