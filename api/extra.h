/* The first member of each generated struct: what its JSON had that its fields cannot express. That
 * is rare, so it takes one pointer, to data that copies share. */
#pragma once

#include "base/json.h"

/* Marks a pointer that its struct owns. scripts/lint defines it as const, which turns a direct
 * assignment of such a field, or of a struct that has one, into an error. */
#ifndef OWNED
#define OWNED
#endif

typedef struct {
    struct ExtraData *OWNED data;
} Extra;

/* Returns the fields that are unknown or have an unknown value, or NULL. */
json_t *extra_fields(const Extra *extra);
/* Returns a bit for each field that was written out as 0, false, [] or {}. */
guint64 extra_empty(const Extra *extra);

void extra_set(Extra *extra, json_t *fields, guint64 empty);
/* Call after a bitwise copy. */
void extra_ref(const Extra *extra);
