#pragma once

#include "api/object.h"
#include "api/problems.h"

/* The annotations of dvpnode.io. Each is a row in annotations.c, and is validated like a field. */

/* On a disk that its instance no longer uses: it may be deleted. */
#define DISCARD_ANNOTATION "dvpnode.io/discard"
/* A retained disk is deleted at this time. */
#define RETAINED_UNTIL_ANNOTATION "dvpnode.io/retained-until"

/* The patterns mean the same to PCRE and to RE2, since a cluster's admission policy has them too.
 */
typedef struct {
    const char *pattern;
    const char *expected;
    const char *const *choices; /* To suggest from. May be NULL. */
    const char *exceptions;     /* A pattern for what is refused all the same. May be NULL. */
} AnnotationValues;

typedef enum {
    ROLE_CONTROL = 1 << 0,   /* See annotation_is_control. */
    ROLE_SIZING = 1 << 1,    /* See annotations_check_sizing. */
    ROLE_FOR_GROUP = 1 << 2, /* Only the instance's group reads it. */
} AnnotationRole;

typedef struct {
    const char *key;
    const AnnotationValues *values;
    unsigned kinds; /* A bit for each KindId that it has an effect on. */
    unsigned roles;
} Annotation;

/* The keys under dvpnode.io, a subdomain of it, or that name with another top-level domain. */
#define OWN_KEY_PATTERN "(?i)^(([^/]+[.])?dvpnode[.]io|dvpnode([.][a-z]+)?)/"

extern const Annotation known_annotations[];
extern const size_t annotation_count;

/* For what a client writes, and not for what the agent derives from it or receives from a peer. A
 * fault that `before` has too is only a warning, so that it blocks no other edit. `before` may be
 * NULL. */
void annotations_check(const json_t *before, const json_t *object, Problems *problems);

/* The values that shape a machine. They must be valid in every object, whoever wrote it. */
void annotations_check_sizing(const json_t *object, Problems *problems);

/* Whether it is one of the short annotations that stop, hold or release something. */
gboolean annotation_is_control(const char *key);
