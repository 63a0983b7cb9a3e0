/* Streams watch events from the store's history. */
#pragma once

#include "agent/apiserver/scope.h"
#include "agent/http/body_stream.h"
#include "agent/store/history.h"

typedef struct Watch Watch;

/* Takes ownership of the scope's members. If `since` is 0, the watch begins with an ADDED event for
 * each existing object, followed by the initial-events-end bookmark if `bookmark` is set. */
Watch *watch_new(const Store *store, const History *history, Scope *scope, gint64 since,
                 gboolean bookmark, GError **error);

/* Streams a Watch as one line of JSON for each event. */
extern const BodyStreamOps watch_stream_ops;
