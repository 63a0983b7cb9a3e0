#pragma once

#include <glib.h>

/* Makes what a guest has written harmless to the operator's terminal. The result does not depend
 * on how the bytes are split into pieces. */
typedef struct Sanitizer Sanitizer;

Sanitizer *sanitizer_new(void);
void sanitizer_free(Sanitizer *tamer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sanitizer, sanitizer_free)

/* Holds back an unfinished escape sequence or character. */
char *sanitizer_feed(Sanitizer *tamer, const char *bytes, size_t length);

/* What it has held back. */
char *sanitizer_finish(Sanitizer *tamer);
