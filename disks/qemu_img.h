#pragma once

#include <gio/gio.h>

#include "base/progress.h"

/* Any member may be zero. */
typedef struct {
    GCancellable *cancellable;
    gint64 max_s;       /* For a file that is not trusted. */
    const char *dir;    /* It is stopped before it fills this. */
    Progress *progress; /* For a command with -p. */
    void (*read_line)(const char *line, gpointer data);
    gpointer data;
} QemuImg;

/* Runs qemu-img with a limit on its memory. `arguments` ends with NULL. A failure's message is
 * qemu-img's own, with ERROR_INVALID unless the cause lies with the host. */
gboolean qemu_img_run(const QemuImg *how, const char *const *arguments, GError **error);
