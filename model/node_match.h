/* Evaluates and validates Kubernetes node selectors, node affinity terms and tolerations. */
#pragma once

#include "api/object.h"
#include "api/problems.h"

const NodeSelectorTermList *vm_node_terms(const Vm *vm);

/* The *_mismatch functions return a clause that describes the first failed requirement, or NULL if
 * the Host matches. An empty selector matches every Host. Any argument may be NULL. */

char *node_labels_mismatch(const Host *host, const TextMap *labels);

char *node_selector_mismatch(const Host *host, const LabelSelector *selector);

/* At least one of the nodeSelectorTerms must match. */
char *node_terms_mismatch(const Host *host, const NodeSelectorTermList *terms);

#define TOLERATED_FOREVER G_MAXINT64

/* Returns for how many seconds the taint is tolerated, or -1 if it is not tolerated. */
gint64 node_toleration_s(const Taint *taint, const TolerationList *tolerations);

/* Returns "key=value:Effect". */
char *node_taint_format(const Taint *taint);

/* Validate a list, which is at `path` in its object. */
void node_check_requirements(const LabelRequirementList *list, const char *path,
                             Problems *problems);
void node_check_terms(const NodeSelectorTermList *list, const char *path, Problems *problems);
void node_check_tolerations(const TolerationList *list, const char *path, Problems *problems);
