/* Switches the terminal to raw mode for a guest's console, and restores it. */
#pragma once

#include <glib.h>

/* Passes every key to the program. Standard input must be a terminal. The terminal is restored by
 * raw_mode_leave, and when a signal terminates the process. */
void raw_mode_enter(void);

/* Does nothing unless the terminal is in raw mode. */
void raw_mode_leave(void);
