/* Label and field selectors, in the syntax of Kubernetes' query parameters. */
#pragma once

#include "api/object.h"

typedef GPtrArray Selector;

/* Combines both selectors into one. `labels` and `fields` may be NULL. */
Selector *selector_parse(const Kind *kind, const char *labels, const char *fields, GError **error);
/* The object must be of the kind that the selector was parsed for. */
gboolean selector_matches(const Selector *selector, AnyObject any);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selector, g_ptr_array_unref)
