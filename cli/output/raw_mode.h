#pragma once

#include <glib.h>

/* Passes every key on standard input, a terminal, to the program. The terminal is restored by
 * raw_mode_leave and by any signal that ends the process. */
void raw_mode_enter(void);

/* It does nothing unless the mode was entered. */
void raw_mode_leave(void);
