/* Evaluates and validates Kubernetes node selectors, node affinity terms and tolerations. */
#pragma once

#include "api/problems.h"
#include "base/json.h"

#define VM_NODE_TERMS                                                                              \
    "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"

/* The *_mismatch functions return a clause that describes the first failed requirement, or NULL if
 * the Host matches. An absent selector matches every Host. */

char *node_labels_mismatch(const json_t *host, const json_t *labels);

/* `selector` has matchLabels and matchExpressions. */
char *node_selector_mismatch(const json_t *host, const json_t *selector);

/* At least one of the nodeSelectorTerms must match. */
char *node_terms_mismatch(const json_t *host, const json_t *terms);

#define TOLERATED_FOREVER G_MAXINT64

/* Returns for how many seconds the taint is tolerated, or -1 if it is not tolerated. */
gint64 node_toleration_s(const json_t *taint, const json_t *tolerations);

/* Returns "key=value:Effect". */
char *node_taint_format(const json_t *taint);

/* Validate the list at `path` in `object`. */
void node_check_requirements(const json_t *object, const char *path, Problems *problems);
void node_check_terms(const json_t *object, const char *path, Problems *problems);
void node_check_tolerations(const json_t *object, const char *path, Problems *problems);
