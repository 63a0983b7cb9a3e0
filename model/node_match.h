#pragma once

#include "api/problems.h"
#include "base/json.h"

#define VM_NODE_TERMS                                                                              \
    "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"

/* Kubernetes' selectors and tolerations, against a Host. Each mismatch is a clause that tells of
 * the first requirement that fails, or NULL. What is absent matches. */

char *node_labels_mismatch(const json_t *host, const json_t *labels);

/* `selector` has matchLabels and matchExpressions. */
char *node_selector_mismatch(const json_t *host, const json_t *selector);

/* One of the nodeSelectorTerms has to match. */
char *node_terms_mismatch(const json_t *host, const json_t *terms);

#define TOLERATED_FOREVER G_MAXINT64

/* For how many seconds the tolerations put up with the taint, or -1 if they do not. */
gint64 node_tolerance_s(const json_t *taint, const json_t *tolerations);

/* "key=value:Effect" */
char *node_taint_format(const json_t *taint);

/* These check the list at `path`. */
void node_check_requirements(const json_t *object, const char *path, Problems *problems);
void node_check_terms(const json_t *object, const char *path, Problems *problems);
void node_check_tolerations(const json_t *object, const char *path, Problems *problems);
