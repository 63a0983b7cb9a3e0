/* Parses the authentication challenges of WWW-Authenticate headers (RFC 9110, section 11). */
#pragma once

#include <glib.h>

/* Absent parameters are NULL. */
typedef struct {
    char *scheme; /* In lower case. */
    char *realm;
    char *service;
    char *scope;
} Challenge;

GPtrArray *challenges_new(void);

/* Appends the challenges in one header value, and skips malformed parts. */
void challenges_parse(GPtrArray *challenges, const char *header);

/* Returns the first challenge with `scheme`, or NULL. */
const Challenge *challenges_find(const GPtrArray *challenges, const char *scheme);
