/* Runs qemu-img as a child process, with limits on its memory, run time and use of disk space. */
#pragma once

#include <gio/gio.h>

#include "base/progress.h"

/* Options for one run. Any member may be zero. */
typedef struct {
    GCancellable *cancellable;
    gint64 timeout_s;   /* Set this for untrusted files. */
    const char *dir;    /* qemu-img is killed before it fills this directory's file system. */
    Progress *progress; /* Updated by commands that are run with -p. */
    void (*read_line)(const char *line, gpointer data);
    gpointer data;
} QemuImg;

/* Runs qemu-img and waits for it. `arguments` ends with NULL. On failure the message is qemu-img's
 * own, and the code is ERROR_INVALID unless the host is at fault. */
gboolean qemu_img_run(const QemuImg *options, const char *const *arguments, GError **error);
