#pragma once

#include <glib.h>

/* What a terminal can show, and how much room text takes on it. */

/* Shown only on a terminal, and not with NO_COLOR or TERM=dumb. */
typedef enum {
    COLOUR_NONE,
    COLOUR_GOOD,
    COLOUR_WARNING,
    COLOUR_BAD,
    COLOUR_DIM,
    COLOUR_BOLD,
} Colour;

/* 0 if it is not a terminal. */
int screen_columns(int fd);
gboolean screen_takes_escapes(int fd);

/* All of these take printable UTF-8. */

/* To standard output. */
void screen_print(Colour colour, const char *text);
int screen_width(const char *text);

/* How many of its bytes fit into `columns`. */
size_t screen_fit(const char *text, int columns);

/* It ends in an ellipsis if it does not fit. */
char *screen_cut(const char *text, int columns);
