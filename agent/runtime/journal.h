#pragma once

#include "base/json.h"

/* Sends GLib's log to the journal if standard error leads there, and else to standard error. */
void journal_setup(void);

/* The journal gets the object as fields too. */
void journal_about(const json_t *object, gboolean warning, const char *reason, const char *message);
