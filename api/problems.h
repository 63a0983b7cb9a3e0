/* Collects the errors and warnings found while validating an object, each with its field path. */
#pragma once

#include <glib.h>

typedef enum {
    SEVERITY_WARNING,
    SEVERITY_UNSUPPORTED, /* Valid, but not supported by this version of dvpnode. */
    SEVERITY_ERROR,
} Severity;

typedef struct {
    Severity severity;
    char *field; /* For example spec.additionalDisks[0].size. */
    char *message;
} Problem;

/* A list of Problem, limited to MAX_PROBLEMS of each severity. */
typedef struct {
    GPtrArray *items;
    unsigned counts[SEVERITY_ERROR + 1];
    char *kind, *name; /* Identify the validated object. May be NULL. */
} Problems;

enum {
    MAX_PROBLEMS = 200,
};

Problems *problems_new(void);
void problems_free(Problems *problems);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Problems, problems_free)

void problems_add(Problems *problems, Severity severity, const char *field, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

void problems_set_subject(Problems *problems, const char *kind, const char *name);

/* Checks for a problem of this severity or higher. */
gboolean problems_have_severity(const Problems *problems, Severity severity);

/* Formats the problems of this severity or higher as "field: message; field: message". */
char *problems_join(const Problems *problems, Severity severity);

/* Downgrades each SEVERITY_UNSUPPORTED problem to a warning. */
void problems_tolerate_unsupported(Problems *problems);
