#pragma once

#include "agent/runtime/agent_state.h"

/* Brings the relations up to date with a write, and wakes every object that it may concern. */
void enqueue_for_change(Agent *agent, const json_t *before, const json_t *after);

void enqueue_followers(Agent *agent, const char *target);
void enqueue_followers_by_priority(Agent *agent, const char *target);
void enqueue_kind(Agent *agent, KindId kind);
