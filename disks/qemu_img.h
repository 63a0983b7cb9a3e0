#pragma once

#include <gio/gio.h>

/* Runs qemu-img with limits on CPU time and memory. `arguments` ends with NULL. A failure's message
 * is qemu-img's own, with ERROR_INVALID if the program ran. */
gboolean qemu_img_run(const char *const *arguments, GError **error);
