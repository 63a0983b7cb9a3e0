/* Generates the CustomResourceDefinitions that a cluster needs for dvpnode's kinds. */
#pragma once

#include "api/kinds.h"

#define MANAGER_LABEL "app.kubernetes.io/managed-by"

/* The kinds that need a CRD. The list ends with KIND_COUNT. */
extern const KindId defined_kinds[];

/* Checks whether Deckhouse ships its own CRD for the kind. */
gboolean definition_is_from_deckhouse(const Kind *kind);

char *definition_name(const Kind *kind);

/* Builds the CRD from the kind's schemas. The leader and the agents check cross-field rules. */
json_t *definition_build(const Kind *kind);
