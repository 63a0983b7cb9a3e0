/* Queries a terminal's capabilities, prints in colour, and measures text in terminal columns. */
#pragma once

#include <glib.h>

/* Shown only on a terminal, and not with NO_COLOR or TERM=dumb. */
typedef enum {
    COLOUR_NONE,
    COLOUR_GOOD,
    COLOUR_WARNING,
    COLOUR_BAD,
    COLOUR_DIM,
    COLOUR_BOLD,
} Colour;

/* Returns 0 if `fd` is not a terminal. */
int screen_columns(int fd);
gboolean screen_supports_escapes(int fd);

/* In the functions below, `text` must be printable UTF-8. */

/* Prints to standard output. */
void screen_print(Colour colour, const char *text);
int screen_width(const char *text);

/* Returns how many bytes of `text` fit into `columns`. */
size_t screen_fit(const char *text, int columns);

/* Returns a copy of `text`, truncated with an ellipsis if it does not fit. */
char *screen_truncate(const char *text, int columns);
