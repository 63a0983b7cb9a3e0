/* Immutable, reference-counted strings, of which equal ones are stored once. Objects repeat
 * most of their text: names, UIDs, times, messages and user data. Safe to use from any thread.
 *
 * GLib's GRefString has a header larger than most of these strings, and before GLib 2.82 its
 * interning races with the release of the last reference. */
#pragma once

/* All accept NULL. Invalid UTF-8 is repaired. */
const char *shared_text_new(const char *text);
const char *shared_text_ref(const char *shared);
void shared_text_unref(const char *shared);
