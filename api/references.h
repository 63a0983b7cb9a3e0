/* Lists the references of an object to other objects, which the schemas mark with x-reference. */
#pragma once

#include "api/object.h"

/* The strings are borrowed from the object. */
typedef struct {
    const Kind *kind;
    /* The reference's own, or else the object's. NULL if the kind has no namespaces, or if an
     * object without one, such as a class, leaves it to the object that uses it. */
    const char *namespace;
    const char *name;
    gboolean in_status;
} Reference;

/* Returns an array of Reference in the order of the schema, which may have duplicates. A name
 * pattern in a group's template is not a reference. */
GArray *object_references(AnyObject any);
