#pragma once

#include "agent/agent.h"
#include "agent/flow.h"
#include "api/selector.h"

/* The latest committed changes. Watches read from it at their own pace, so a slow client costs no
 * memory; one that falls off its end is told to list again. */
History *history_new(gint64 revision);
void history_free(History *history);
void history_add(History *history, const Change *change, size_t bytes);

/* The objects that a list or a watch is about. It owns its members. */
typedef struct {
    const Kind *kind;
    const char *version;
    char *namespace; /* NULL for all. */
    Selector *selector;
    const char *table; /* NULL, or what each row of a Table has of its object. Not owned. */
} Scope;

void scope_clear(Scope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scope, scope_clear)

/* A new reference to the object, in the scope's version. */
json_t *scope_present(const Scope *scope, json_t *object);
json_t *scope_list(const Scope *scope, const Store *store);

/* Takes over an object that was presented. Returns it, or its Table if the scope asks for one. */
json_t *scope_tabulate(const Scope *scope, json_t *object);

typedef struct Watch Watch;

/* Takes over the scope's members. With `since` 0 it begins with every object that there is, and
 * then, if `bookmark` is set, with the bookmark that marks their end. */
Watch *watch_new(const Agent *agent, Scope *scope, gint64 since, gboolean bookmark, GError **error);

/* Lines of JSON. */
extern const FlowType watch_flow;
