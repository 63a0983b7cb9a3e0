#pragma once

#include "api/kinds.h"
#include "cli/common/command.h"

/* The word that a shell wants completed. Each completions_add_ function prints the candidates that
 * fit it. */
typedef struct {
    Options options;      /* The namespace and the socket. */
    GPtrArray *arguments; /* Those before the word. */
    const char *word;
    GString *head; /* The start of the word that is settled, such as "--output=" or "vm/". */
    GHashTable *offered;
    gboolean is_value; /* Of a flag. */
    gboolean agent_is_down;
} Completions;

typedef gboolean (*KindFilter)(KindId kind);

/* What has been typed after the head. */
const char *completions_rest(const Completions *completions);

/* Moves the head past the last `separator`. FALSE if the rest has none. */
gboolean completions_settle(Completions *completions, char separator);

/* `ending` is " " if the word is then whole. `description` may be NULL. */
void completions_add(Completions *completions, const char *text, const char *ending,
                     const char *description);

/* `choices` has spaces between them. One that ends in = leaves the word open. */
void completions_add_choices(Completions *completions, const char *choices);
void completions_add_files(Completions *completions);

/* `filter` NULL takes every kind. */
void completions_add_kinds(Completions *completions, KindFilter filter, const char *ending);

/* KIND[.FIELD...] */
void completions_add_fields(Completions *completions);

/* KIND/NAME */
void completions_add_labelled(Completions *completions, KindFilter filter);

/* These ask the agent. `aliases` names kinds, with commas between them. */
void completions_add_names(Completions *completions, const char *aliases);
void completions_add_selectors(Completions *completions, const char *aliases);
void completions_add_conditions(Completions *completions, const char *aliases);
void completions_add_namespaces(Completions *completions);
