#pragma once

#include "agent/runtime/agent_state.h"
#include "api/problems.h"

/* Both check an object and bring it, in place, to the form that is stored. They store nothing.
 * Warnings and the faults of single fields go to `problems`. */
gboolean admit_create(const Agent *agent, json_t *object, Problems *problems, GError **error);

/* Afterwards `object` equals `before` if the update changes nothing. */
gboolean admit_update(const Agent *agent, const json_t *before, json_t *object, Problems *problems,
                      GError **error);

/* Their checks alone, which leave the name's being taken out of it. `before` may be NULL. */
gboolean admit_check(const Agent *agent, const json_t *before, json_t *object, Problems *problems,
                     GError **error);

/* One of the first two, with the checks that hold only for what a client writes. `before` may be
 * NULL. */
gboolean admit_request(const Agent *agent, const json_t *before, json_t *object, Problems *problems,
                       GError **error);

/* admission_limits.c */

/* The limits on all objects together. They hold for what clients and groups ask for, and not for
 * the statuses, events and parts that follow from it. What it takes to stop, move or protect a
 * machine is exempt. `before` may be NULL. */
gboolean admit_growth(const Agent *agent, const json_t *before, const json_t *after,
                      GError **error);

/* For a new object that has been stored. In a full store, an operation replaces an old one. */
void admit_offset_growth(Agent *agent, const json_t *object);
