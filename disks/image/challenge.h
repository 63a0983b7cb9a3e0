#pragma once

#include <glib.h>

/* One challenge of a WWW-Authenticate header (RFC 9110, section 11). Absent parameters are NULL. */
typedef struct {
    char *scheme; /* In lower case. */
    char *realm;
    char *service;
    char *scope;
} Challenge;

GPtrArray *challenges_new(void);

/* Appends the challenges in one header's value, and skips what is malformed. */
void challenges_parse(GPtrArray *challenges, const char *header);

/* The first with that scheme, or NULL. */
const Challenge *challenges_find(const GPtrArray *challenges, const char *scheme);
