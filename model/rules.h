/* The validation rules of each kind that its schema cannot express. */
#pragma once

#include "api/object.h"
#include "api/problems.h"

enum {
    MAX_BLOCK_DEVICES = 16, /* Per VM, including attachments. */
};

/* Checks the rules, and converts a few fields to their stored form, such as a Secret's stringData.
 * Runs even if schema validation failed, so that all errors are reported at once. Returns the
 * object as a struct. */
Object *rules_apply(json_t *json, Problems *problems);

/* Defined in rules_group.c. */
void rules_check_group(const InstanceGroup *group, Problems *problems);
void rules_check_member(const Instance *instance, Problems *problems);
