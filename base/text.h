#pragma once

#include <glib.h>

gboolean text_is_empty(const char *text);

/* The words "true" and "false", in any letter case. NULL is neither. */
gboolean text_is_true(const char *text);
gboolean text_is_false(const char *text);

const char *text_skip_bom(const char *text);

/* The index of `text` in a NULL-terminated list, or -1. */
int text_index(const char *const *choices, const char *text);

/* The edits that turn one word into the other, without regard to case. */
size_t text_distance(const char *a, const char *b);

/* The choice that `text` is most likely a misspelling of, or NULL. */
const char *text_nearest(const char *text, const char *const *choices);

/* Valid UTF-8 with control characters written as escapes, but for those in `keep`. */
char *text_printable(const char *text, const char *keep);

/* A user's value as a message shows it: printable, in quotes, and cut short. */
char *text_quote(const char *text);

/* Compiles each pattern once. `$` matches only at the very end. */
gboolean text_matches(const char *text, const char *pattern);

/* The number that follows the first `label`. 0 if there is none, or no `text`. */
gint64 text_number_after(const char *text, const char *label);

/* For g_ptr_array_sort. */
int text_compare_items(gconstpointer a, gconstpointer b);

/* Takes over `text`, and appends it unless the array has an equal one. */
void text_array_add_unique(GPtrArray *texts, char *text);
