#pragma once

#include "agent/runtime/agent_state.h"

/* Who has a disk, writes to it or reads it. Each gives NULL for nobody. */

/* The machines that have claimed it. */
GPtrArray *disk_list_machines(const Agent *agent, const json_t *disk);

/* The machine that runs on it, or is on its way back after a stop. */
json_t *disk_find_writer(const Agent *agent, const json_t *disk);

/* A machine, an instance or an attachment that keeps the disk from `vm`. */
json_t *disk_find_other_user(const Agent *agent, const json_t *disk, const json_t *vm);

/* A volume that is being copied from it. */
json_t *disk_find_reader(const Agent *agent, const json_t *disk);
char *disk_reading_target(const char *disk_key);
