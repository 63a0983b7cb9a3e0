#pragma once

#include "api/kinds.h"

/* A label selector and a field selector, in Kubernetes' query syntax. */
typedef GPtrArray Selector;

/* Either text may be NULL. */
Selector *selector_parse(const Kind *kind, const char *labels, const char *fields, GError **error);
gboolean selector_matches(const Selector *selector, const json_t *object);

/* The one name that it can match, or NULL. */
const char *selector_only_name(const Selector *selector);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selector, g_ptr_array_unref)
