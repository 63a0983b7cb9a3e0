#pragma once

#include <glib.h>

/* From now on the first Ctrl-C is only noted, and a second one ends the program. */
void interrupt_catch(void);

gboolean interrupt_is_pending(void);

/* Whether one was pending. It no longer is, so that the command can wait for its cleaning up. */
gboolean interrupt_take(void);
