/* Scoped locking of a GMutex. */
#pragma once

#include <glib.h>

#define LOCK_TO_END_OF_BLOCK(mutex)                                                                \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(mutex)
