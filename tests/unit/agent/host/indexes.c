/* Tests that the index of GPU claims follows the store, since a VM that it missed would have its
 * GPUs given to another. */
#include <sqlite3.h>

#include "agent/controllers.h"
#include "agent/host/indexes.h"
#include "agent/runtime/enqueue.h"
#include "tests/unit/test.h"

/* All but the first claim a GPU. */
static const char *const statuses[] = {
    "{'macAddress': 'm'}",
    "{'gpus': [{'address': 'a', 'gpuClassName': 'c'}]}",
    "{'nvSwitches': [{'address': 'a'}]}",
    "{'reservedGPUs': ['a']}",
    "{'returningGPUs': ['a']}",
    "{'nominatedGPUs': ['a']}",
};

static void on_change(const Object *before, const Object *after, gpointer agent)
{
    enqueue_for_change(agent, before, after);
}

static void open_agent(Agent *agent)
{
    agent->store = store_open(test_dir(), DATABASE_MAY_BE_NEW, NULL);
    agent->relations = relations_new();
    agent->queue = work_queue_new(agent->store, NULL, NULL, NULL);
    store_listen(agent->store, &(StoreListener){ .changed = on_change, .data = agent });
}

static void close_agent(Agent *agent)
{
    work_queue_free(agent->queue);
    relations_free(agent->relations);
    store_close(agent->store);
}

static void put_vm(Agent *agent, const char *name, const char *status)
{
    g_autoptr(Vm) vm = as_vm(object_new(KIND_VM, "a", name));
    text_set(&vm->metadata.uid, name);
    test_read(&vm->status, status);
    store_put(agent->store, vm);
}

static void assert_index(const Agent *agent)
{
    g_autoptr(GPtrArray) indexed = list_indexed(agent, GPU_CLAIMS_INDEX);
    g_autoptr(GPtrArray) all = store_list(agent->store, KIND_VM, NULL);
    for (guint i = 0; i < all->len; i++)
        g_assert_cmpint(g_ptr_array_remove(indexed, all->pdata[i]), ==,
                        !as_vm(all->pdata[i])->status.mac_address);
    g_assert_cmpuint(indexed->len, ==, 0);
}

TEST(gpu_claims_are_indexed_through_removals_failed_commits_and_restarts)
{
    Agent agent = { .controllers = &agent_controllers };
    open_agent(&agent);
    g_autofree char *path = database_path(test_dir());
    sqlite3 *sqlite = NULL;
    sqlite3_open(path, &sqlite);
    sqlite3_exec(sqlite,
                 "CREATE TRIGGER full BEFORE INSERT ON objects WHEN new.key LIKE '%fails' "
                 "BEGIN SELECT RAISE(ABORT, 'no space'); END",
                 NULL, NULL, NULL);
    sqlite3_close(sqlite);

    g_autoptr(GRand) random = test_random();
    for (int round = 1; round <= 100; round++) {
        char name[] = { (char)g_rand_int_range(random, 'a', 'e'), 0 };
        const Object *stored = store_find(agent.store, KIND_VM, "a", name);
        if (stored && round % 4 == 0)
            store_remove(agent.store, stored);
        else
            put_vm(&agent, name, statuses[g_rand_int_range(random, 0, G_N_ELEMENTS(statuses))]);
        assert_index(&agent);

        gboolean fails = g_rand_boolean(random);
        if (fails)
            put_vm(&agent, "fails", statuses[1]);
        g_assert_cmpint(store_commit(agent.store, NULL), ==, !fails);
        if (round % 10 == 0) {
            close_agent(&agent);
            open_agent(&agent);
        }
        assert_index(&agent);
    }
    close_agent(&agent);
}
