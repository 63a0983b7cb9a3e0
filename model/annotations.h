/* Validates the dvpnode.io annotations as strictly as fields. Each annotation is a row of the table
 * in annotations.c. */
#pragma once

#include "api/problems.h"
#include "api/unstructured.h"

/* Allows deletion of a disk that its instance no longer uses. */
#define DISCARD_ANNOTATION "dvpnode.io/discard"
/* The time at which a retained disk is deleted. */
#define RETAINED_UNTIL_ANNOTATION "dvpnode.io/retained-until"

/* The valid values of an annotation. The patterns must mean the same in PCRE and RE2, because the
 * cluster's admission policy uses them too. */
typedef struct {
    const char *pattern;
    const char *expected;
    const char *const *choices; /* Candidates for "did you mean". May be NULL. */
    const char *exceptions;     /* Values that match this pattern are rejected. May be NULL. */
} AnnotationValues;

typedef enum {
    ROLE_CONTROL = 1 << 0,   /* See annotation_is_control. */
    ROLE_SIZING = 1 << 1,    /* See annotations_check_sizing. */
    ROLE_FOR_GROUP = 1 << 2, /* Only the instance's group reads it. */
} AnnotationRole;

typedef struct {
    const char *key;
    const AnnotationValues *values;
    unsigned kinds; /* A bit for each KindId that the annotation applies to. */
    unsigned roles;
} Annotation;

/* Matches keys under dvpnode.io, its subdomains, and "dvpnode" with any or no top-level domain. */
#define OWN_KEY_PATTERN "(?i)^(([^/]+[.])?dvpnode[.]io|dvpnode([.][a-z]+)?)/"

extern const Annotation known_annotations[];
extern const size_t annotation_count;

/* Validates annotations written by a client. Not for objects that the agent derives or receives
 * from a peer. A problem already present in `before` is only a warning, so that it does not block
 * other edits. `before` may be NULL. */
void annotations_check(const json_t *before, const json_t *object, Problems *problems);

/* Validates the annotations that affect a VM's size. Applies to every object, whoever wrote it. */
void annotations_check_sizing(const json_t *object, Problems *problems);

/* Checks whether `key` is a control annotation, such as paused or drained. Their values are short,
 * so a client may set them even when the store is full. */
gboolean annotation_is_control(const char *key);
