#pragma once

#include "agent/store/store.h"
#include "api/selector.h"

/* The objects that a list or a watch is about. It owns its members. */
typedef struct {
    const Kind *kind;
    const char *version;
    char *namespace; /* NULL for all. */
    Selector *selector;
    const char *table;    /* NULL, or what each row of a Table has of its object. Not owned. */
    gboolean is_redacted; /* The reader may not see secrets. */
} Scope;

void scope_clear(Scope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scope, scope_clear)

/* `object` may be NULL. */
gboolean scope_matches(const Scope *scope, const json_t *object);

/* Each Packed that the scope may hold, as far as its key tells. */
GPtrArray *scope_candidates(const Scope *scope, const Store *store);

/* A new reference to the object as the reader gets it: in the scope's version, and redacted if the
 * scope is. Every object that leaves by the socket passes through here. */
json_t *scope_present(const Scope *scope, json_t *object);

/* Takes over an object that was presented. Returns it, or its Table if the scope asks for one. */
json_t *scope_tabulate(const Scope *scope, json_t *object);
