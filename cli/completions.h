/* Sources of candidates for shell completion. Each completions_add function prints the candidates
 * that match the word at the cursor. */
#pragma once

#include "api/kinds.h"
#include "cli/common/command.h"

typedef struct {
    Options options;      /* Only the namespace flags and the socket are set. */
    GPtrArray *arguments; /* The positional arguments before `word`. */
    const char *word;     /* The word at the cursor. */
    GString *prefix;      /* The part of `word` that is complete, such as "--output=" or "vm/". */
    GHashTable *printed;
    gboolean is_value; /* Whether `word` is a flag's value. */
    gboolean agent_is_down;
} Completions;

typedef gboolean (*KindFilter)(KindId kind);

/* Returns the part of the word after the prefix. */
const char *completions_rest(const Completions *completions);

/* Extends the prefix through the last `separator`. Returns FALSE if the rest has no separator. */
gboolean completions_extend_prefix(Completions *completions, char separator);

/* Adds one candidate. `suffix` is " " if it completes the word. `description` may be NULL. */
void completions_add(Completions *completions, const char *text, const char *suffix,
                     const char *description);

/* Adds the space-separated `choices`. A choice that ends in = does not complete the word. */
void completions_add_choices(Completions *completions, const char *choices);
void completions_add_files(Completions *completions);

/* Adds the kinds that pass `filter`, or all kinds if it is NULL. */
void completions_add_kinds(Completions *completions, KindFilter filter, const char *suffix);

/* Completes KIND[.FIELD...]. */
void completions_add_fields(Completions *completions);

/* Completes KIND/NAME. */
void completions_add_kind_names(Completions *completions, KindFilter filter);

/* These functions query the agent. `aliases` is a comma-separated list of kinds. */
void completions_add_names(Completions *completions, const char *aliases);
void completions_add_selectors(Completions *completions, const char *aliases);
void completions_add_conditions(Completions *completions, const char *aliases);
void completions_add_namespaces(Completions *completions);
