#pragma once

#include <glib.h>

typedef enum {
    SEVERITY_WARNING,
    SEVERITY_UNAVAILABLE, /* Valid, but this version cannot do it. */
    SEVERITY_ERROR,
} Severity;

typedef struct {
    Severity severity;
    char *field; /* spec.additionalDisks[0].size */
    char *message;
} Problem;

/* A list of Problem that stops growing at MAX_PROBLEMS of each severity. */
typedef struct {
    GPtrArray *items;
    unsigned counts[SEVERITY_ERROR + 1];
    char *kind, *name; /* Of the object that has them, or NULL. */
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

/* Whether there is a problem of this severity or a worse one. */
gboolean problems_have_severity(const Problems *problems, Severity severity);

/* "field: message; field: message", for this severity and the worse ones. */
char *problems_join(const Problems *problems, Severity severity);

/* Turns what is unavailable into warnings. */
void problems_tolerate_unavailable(Problems *problems);
