#pragma once

#include "api/kinds.h"
#include "api/problems.h"

enum {
    MAX_BLOCK_DEVICES = 16, /* Of one machine, attachments included. */
};

/* The rules that a schema cannot state. They run on objects that failed their schema too, so that
 * all errors are reported at once. They also bring a few fields to their stored form, such as a
 * Secret's stringData. */
void rules_apply(const Kind *kind, json_t *object, Problems *problems);

/* rules_group.c */
void rules_check_group(json_t *group, Problems *problems);
void rules_check_member(const json_t *instance, Problems *problems);
