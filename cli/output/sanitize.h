/* Sanitizes a guest's output, so that it is safe to print on the operator's terminal. The result
 * does not depend on how the input is split into chunks. */
#pragma once

#include <glib.h>

typedef struct Sanitizer Sanitizer;

Sanitizer *sanitizer_new(void);
void sanitizer_free(Sanitizer *sanitizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sanitizer, sanitizer_free)

/* Returns the sanitized text, and buffers an incomplete escape sequence or character at its end. */
char *sanitizer_feed(Sanitizer *sanitizer, const char *bytes, size_t length);

/* Returns the sanitized text of any input that is still buffered. */
char *sanitizer_finish(Sanitizer *sanitizer);
