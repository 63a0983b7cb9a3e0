#pragma once

#include "api/kinds.h"

#define MANAGER_LABEL "app.kubernetes.io/managed-by"

/* The kinds that a cluster needs a CustomResourceDefinition of, up to KIND_COUNT. */
extern const KindId defined_kinds[];

/* Whether Deckhouse has a definition of its own. */
gboolean definition_is_deckhouses(const Kind *kind);

char *definition_name(const Kind *kind);

/* From the kind's schemas. The rules across fields are left to the leader and the agents. */
json_t *definition_make(const Kind *kind);
