/* Catches Ctrl-C, so that a command can clean up before it exits. */
#pragma once

#include <glib.h>

/* After this call, the first Ctrl-C only sets a flag, and a second one terminates the program. */
void interrupt_catch(void);

gboolean interrupt_is_pending(void);

/* Returns whether a Ctrl-C was pending, and clears it so that cleanup code can still wait. */
gboolean interrupt_take(void);
