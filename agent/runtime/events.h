/* Records Kubernetes Events about objects, and logs them. */
#pragma once

#include "agent/runtime/runtime.h"

/* An object has one Event per reason, which counts repeats and is deleted with the object. */
void events_record(Runtime *runtime, AnyObject any, gboolean warning, const char *reason,
                   const char *message);

/* Records the state and the message of the object's summary. */
void events_record_summary(Runtime *runtime, AnyObject any);
