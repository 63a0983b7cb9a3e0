#pragma once

#include "api/kinds.h"
#include "cli/common/command.h"

/* The word that a shell wants completed. Each offer_ function prints the candidates that fit it. */
typedef struct {
    Options options;      /* The namespace and the socket. */
    GPtrArray *arguments; /* Those before the word. */
    const char *word;
    GString *head; /* The start of the word that is settled, such as "--output=" or "vm/". */
    GHashTable *offered;
    gboolean is_value; /* Of a flag. */
    gboolean agent_is_down;
} Offers;

typedef gboolean (*KindFilter)(KindId kind);

/* What has been typed after the head. */
const char *offers_rest(const Offers *offers);

/* Moves the head past the last `separator`. FALSE if the rest has none. */
gboolean offers_settle(Offers *offers, char separator);

/* `ending` is " " if the word is then whole. `description` may be NULL. */
void offer(Offers *offers, const char *text, const char *ending, const char *description);

/* `choices` has spaces between them. One that ends in = leaves the word open. */
void offer_choices(Offers *offers, const char *choices);
void offer_files(Offers *offers);

/* `filter` NULL takes every kind. */
void offer_kinds(Offers *offers, KindFilter filter, const char *ending);

/* KIND[.FIELD...] */
void offer_fields(Offers *offers);

/* KIND/NAME */
void offer_labelled(Offers *offers, KindFilter filter);

/* These ask the agent. `aliases` names kinds, with commas between them. */
void offer_names(Offers *offers, const char *aliases);
void offer_selectors(Offers *offers, const char *aliases);
void offer_conditions(Offers *offers, const char *aliases);
void offer_namespaces(Offers *offers);
