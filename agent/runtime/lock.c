#include "agent/runtime/lock.h"

#include "agent/runtime/reconcile.h"

char *lock_target(const char *key)
{
    return g_strconcat("moving/", key, NULL);
}

json_t *lock_find_holder(const Agent *agent, const char *key)
{
    g_autofree char *target = lock_target(key);
    return first_holder(agent, target);
}
