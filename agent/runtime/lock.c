#include "agent/runtime/lock.h"

#include "agent/runtime/reconcile.h"

char *lock_target(const char *key)
{
    return g_strconcat("moving/", key, NULL);
}

const Migration *lock_find_holder(const Runtime *runtime, const char *key)
{
    g_autofree char *target = lock_target(key);
    return as_migration(first_holder(runtime, target));
}
