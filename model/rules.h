/* The validation rules of each kind that its schema cannot express. */
#pragma once

#include "api/kinds.h"
#include "api/problems.h"

enum {
    MAX_BLOCK_DEVICES = 16, /* Per VM, including attachments. */
};

/* Checks the rules, and converts a few fields to their stored form, such as a Secret's stringData.
 * Runs even if schema validation failed, so that all errors are reported at once. */
void rules_apply(const Kind *kind, json_t *object, Problems *problems);

/* Defined in rules_group.c. */
void rules_check_group(json_t *group, Problems *problems);
void rules_check_member(const json_t *instance, Problems *problems);
