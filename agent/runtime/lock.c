#include "agent/runtime/lock.h"

#include "agent/runtime/reconcile.h"

char *record_part_target(const char *key)
{
    return g_strconcat("moving/", key, NULL);
}

json_t *migration_holding(const Agent *agent, const char *key)
{
    g_autofree char *target = record_part_target(key);
    return first_holder(agent, target);
}
