#pragma once

#include <glib.h>

/* Makes what a guest has written harmless to the operator's terminal. The result does not depend
 * on how the bytes are split into pieces. */
typedef struct Tamer Tamer;

Tamer *tamer_new(void);
void tamer_free(Tamer *tamer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tamer, tamer_free)

/* Holds back an unfinished escape sequence or character. */
char *tamer_feed(Tamer *tamer, const char *bytes, size_t length);

/* What it has held back. */
char *tamer_finish(Tamer *tamer);
