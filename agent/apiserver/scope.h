/* Describes which objects a request selects, and how they are presented to the client. */
#pragma once

#include "agent/store/store.h"
#include "api/selector.h"

/* A Scope owns its members, except where noted. */
typedef struct {
    const Kind *kind;
    const char *version;
    char *namespace; /* NULL for all. */
    Selector *selector;
    const char *table;    /* A Table's includeObject value, or NULL for no Table. Not owned. */
    gboolean is_redacted; /* The client may not see secrets. */
} Scope;

void scope_clear(Scope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scope, scope_clear)

/* `object` may be NULL. */
gboolean scope_matches(const Scope *scope, const Object *object);

/* Returns a reference to each stored object of the scope's kind and namespace. */
GPtrArray *scope_candidates(const Scope *scope, const Store *store);

/* Returns the object's JSON in the scope's API version, redacted if the scope requires
 * that. Every object that is sent over the socket passes through this function. */
json_t *scope_present(const Scope *scope, AnyObject object);

/* Takes ownership of a presented object. Returns it, as a Table if the scope asks for one. */
json_t *scope_tabulate(const Scope *scope, json_t *object);
