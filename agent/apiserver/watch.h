#pragma once

#include "agent/apiserver/scope.h"
#include "agent/http/body_stream.h"
#include "agent/runtime/agent_state.h"

typedef struct Watch Watch;

/* Takes over the scope's members. With `since` 0 it begins with every object that there is, and
 * then, if `bookmark` is set, with the bookmark that marks their end. */
Watch *watch_new(const Agent *agent, Scope *scope, gint64 since, gboolean bookmark, GError **error);

/* Lines of JSON. */
extern const BodyStreamOps watch_stream_ops;
