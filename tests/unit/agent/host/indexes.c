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

static void on_change(const Object *before, const Object *after, gpointer runtime)
{
    enqueue_for_change(runtime, before, after);
}

static void open_runtime(Runtime *runtime)
{
    runtime->store = store_open(test_dir(), DATABASE_MAY_BE_NEW, NULL);
    runtime->relations = relations_new();
    runtime->queue = work_queue_new(runtime->store, NULL, NULL, NULL);
    store_listen(runtime->store, &(StoreListener){ .changed = on_change, .data = runtime });
}

static void close_runtime(Runtime *runtime)
{
    work_queue_free(runtime->queue);
    relations_free(runtime->relations);
    store_close(runtime->store);
}

static void put_vm(Runtime *runtime, const char *name, const char *status)
{
    g_autoptr(Vm) vm = as_vm(object_new(KIND_VM, "a", name));
    text_set(&vm->metadata.uid, name);
    test_read(&vm->status, status);
    store_put(runtime->store, vm);
}

static void assert_index(const Runtime *runtime)
{
    g_autoptr(GPtrArray) indexed = list_indexed(runtime, GPU_CLAIMS_INDEX);
    g_autoptr(GPtrArray) all = store_list(runtime->store, KIND_VM, NULL);
    for (guint i = 0; i < all->len; i++)
        g_assert_cmpint(g_ptr_array_remove(indexed, all->pdata[i]), ==,
                        !as_vm(all->pdata[i])->status.mac_address);
    g_assert_cmpuint(indexed->len, ==, 0);
}

TEST(gpu_claims_are_indexed_through_removals_failed_commits_and_restarts)
{
    Runtime runtime = { .controllers = &agent_controllers };
    open_runtime(&runtime);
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
        const Object *stored = store_find(runtime.store, KIND_VM, "a", name);
        if (stored && round % 4 == 0)
            store_remove(runtime.store, stored);
        else
            put_vm(&runtime, name, statuses[g_rand_int_range(random, 0, G_N_ELEMENTS(statuses))]);
        assert_index(&runtime);

        gboolean fails = g_rand_boolean(random);
        if (fails)
            put_vm(&runtime, "fails", statuses[1]);
        g_assert_cmpint(store_commit(runtime.store, NULL), ==, !fails);
        if (round % 10 == 0) {
            close_runtime(&runtime);
            open_runtime(&runtime);
        }
        assert_index(&runtime);
    }
    close_runtime(&runtime);
}
