/* String helpers: matching, spelling suggestions, and safe display of untrusted text. */
#pragma once

#include <glib.h>

gboolean text_is_empty(const char *text);

/* Either may be NULL, which equals only NULL. */
gboolean text_equal(const char *a, const char *b);

/* Returns `text`, or NULL if it is empty. */
const char *text_or_null(const char *text);

/* Check for "true" or "false" in any letter case. NULL is neither. */
gboolean text_is_true(const char *text);
gboolean text_is_false(const char *text);

const char *text_skip_bom(const char *text);

/* Returns the index of `text` in a NULL-terminated list, or -1. */
int text_index(const char *const *choices, const char *text);

/* Returns the case-insensitive edit distance between two words. */
size_t text_distance(const char *a, const char *b);

/* Returns the choice that `text` is most likely a misspelling of, or NULL. */
const char *text_nearest(const char *text, const char *const *choices);

/* Returns `text` as valid UTF-8, with control characters escaped unless they are in `keep`. */
char *text_printable(const char *text, const char *keep);

/* Formats user input for a message: escaped, in double quotes, and truncated if long. */
char *text_quote(const char *text);

/* Matches a regular expression, which is compiled once and cached. `$` matches only at the very
 * end, not before a final newline. */
gboolean text_matches(const char *text, const char *pattern);

/* Returns the number after the first `label` in `text`, or 0 if there is none or `text` is NULL. */
gint64 text_number_after(const char *text, const char *label);

/* Compares two strings for g_ptr_array_sort. */
int text_compare_items(gconstpointer a, gconstpointer b);

/* Takes ownership of `text`, and appends it unless the array already has an equal string. */
void text_array_add_unique(GPtrArray *texts, char *text);
