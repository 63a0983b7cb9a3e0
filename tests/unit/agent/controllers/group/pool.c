#include "tests/unit/agent/controllers/group/pool.h"

#include "api/status.h"

PoolHistory history;
static GStrv were_ready;

void create_pool(int replicas, const char *update_policy, const char *spec)
{
    if (!get("class/small"))
        create_class("small", "{}");
    create_with_spec(POOL,
                     text("{'replicas':%d, 'template':{'spec':{'instanceClassName':'small',"
                          " 'updatePolicy':'%s'}}}",
                          replicas, update_policy),
                     spec);
    pass_time(BOOT_S);
}

void scale(int replicas)
{
    patch_spec(POOL, text("{'replicas':%d}", replicas));
}

void set_memory(const char *size)
{
    edit_class("small", text("{'memory':{'size':'%s'}}", size));
}

const char *replica_counts(void)
{
    return text("%s %s %s %s %s", field(POOL, "status.wantedReplicas"),
                field(POOL, "status.replicas"), field(POOL, "status.readyReplicas"),
                field(POOL, "status.updatedReplicas"), field(POOL, "status.waitingReplicas"));
}

const char *entry_field(const char *instance, const char *key)
{
    const json_t *entries = json_at(get(POOL), "status.instances");
    size_t i;
    json_t *entry;
    json_array_foreach (entries, i, entry)
        if (json_text_is(entry, "name", instance) && json_text_at(entry, key))
            return json_text_at(entry, key);
    return "";
}

const char *annotation(const char *instance, const char *key)
{
    return object_annotation(stored(text("instance/%s", instance)), key);
}

static void record_state(void)
{
    g_autoptr(GPtrArray) instances = stored_list("instance");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (guint i = 0; i < instances->len; i++)
        if (condition_is_true(instances->pdata[i], "Ready") &&
            !object_is_deleting(instances->pdata[i]))
            g_strv_builder_add(builder, object_name(instances->pdata[i]));
    GStrv ready = g_strv_builder_end(builder);
    for (char **name = were_ready; name && *name; name++)
        if (!g_strv_contains((const char *const *)ready, *name))
            history.outages = append_word(history.outages, *name);
    history.min_ready = MIN(history.min_ready, g_strv_length(ready));
    history.max_instances = MAX(history.max_instances, instances->len);
    g_strfreev(were_ready);
    were_ready = ready;
}

void record_history(void)
{
    g_clear_pointer(&were_ready, g_strfreev);
    history = (PoolHistory){ G_MAXSIZE, 0, "" };
    record_state();
    check_always(record_state);
}

void wait_until_complete(void)
{
    wait_for_state(POOL, "Ready");
    /* An instance that is being deleted no longer counts, but may still be shutting down. */
    pass_time(SHUTDOWN_S);
    const char *wanted = field(POOL, "spec.replicas");
    assert_counts(text("%s %s %s %s 0", wanted, wanted, wanted, wanted));
    assert_running(names("instance"));
}
