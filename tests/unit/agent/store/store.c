/* Tests the store's persistence, rollback, listing and handling of bad databases. */
#include <sqlite3.h>

#include "agent/store/store.h"
#include "tests/unit/test.h"

static void put_secret(Store *store, const char *namespace, const char *name, const char *type)
{
    g_autoptr(Secret) secret = as_secret(object_new(KIND_SECRET, namespace, name));
    text_set(&secret->metadata.uid, name);
    text_set(&secret->type, type);
    store_put(store, secret);
}

static void run_sql(const char *sql)
{
    g_autofree char *path = g_build_filename(test_dir(), "dvpnode.db", NULL);
    sqlite3 *sqlite = NULL;
    g_assert_cmpint(sqlite3_open(path, &sqlite), ==, SQLITE_OK);
    g_assert_cmpint(sqlite3_exec(sqlite, sql, NULL, NULL, NULL), ==, SQLITE_OK);
    sqlite3_close(sqlite);
}

TEST(only_committed_writes_persist)
{
    Store *first = store_open(test_dir(), DATABASE_MAY_BE_NEW, NULL);
    g_autofree char *id = g_strdup(store_id(first));
    put_secret(first, "a", "kept", "'); DROP TABLE objects; --");
    put_secret(first, "a", "removed", "x");
    store_remove(first, store_find(first, KIND_SECRET, "a", "removed"));
    g_assert_true(store_commit(first, NULL));
    gint64 revision = store_revision(first);
    put_secret(first, "a", "uncommitted", "x");
    store_close(first);

    g_autoptr(Store) second = store_open(test_dir(), DATABASE_MAY_BE_NEW, NULL);
    g_autoptr(GPtrArray) secrets = store_list(second, KIND_SECRET, NULL);
    g_assert_cmpuint(secrets->len, ==, 1);
    g_assert_cmpstr(as_secret(secrets->pdata[0])->type, ==, "'); DROP TABLE objects; --");
    g_assert_cmpint(store_revision(second), ==, revision);
    g_assert_cmpstr(store_id(second), ==, id);
}

TEST(a_failed_commit_undoes_all_of_its_writes)
{
    g_autoptr(Store) store = store_open(test_dir(), DATABASE_MAY_BE_NEW, NULL);
    put_secret(store, "a", "old", "before");
    g_assert_true(store_commit(store, NULL));
    gint64 revision = store_revision(store);
    run_sql("CREATE TRIGGER full BEFORE INSERT ON objects WHEN new.key LIKE '%new' "
            "BEGIN SELECT RAISE(ABORT, 'no space'); END");

    g_autoptr(GError) error = NULL;
    put_secret(store, "a", "old", "after");
    put_secret(store, "a", "new", "x");
    g_assert_false(store_commit(store, &error));
    test_assert_contains(error->message, "no space");
    g_assert_null(store_find(store, KIND_SECRET, "a", "new"));
    g_assert_cmpstr(as_secret(store_find(store, KIND_SECRET, "a", "old"))->type, ==, "before");
    g_assert_cmpint(store_revision(store), ==, revision);

    put_secret(store, "a", "later", "x");
    g_assert_true(store_commit(store, NULL));
    g_assert_cmpint(store_failed_commits(store), ==, 1);
}

TEST(a_list_has_only_objects_of_its_namespace)
{
    g_autoptr(Store) store = store_open(test_dir(), DATABASE_MAY_BE_NEW, NULL);
    put_secret(store, "a", "one", "x");
    put_secret(store, "a-b", "two", "x");
    put_secret(store, "ab", "three", "x");
    g_autoptr(GPtrArray) secrets = store_list(store, KIND_SECRET, "a");
    g_assert_cmpuint(secrets->len, ==, 1);
}

TEST(a_newer_format_is_refused)
{
    store_close(store_open(test_dir(), DATABASE_MAY_BE_NEW, NULL));
    run_sql("PRAGMA user_version = 5");
    g_autoptr(GError) error = NULL;
    g_assert_null(store_open(test_dir(), DATABASE_MAY_BE_NEW, &error));
    test_assert_contains(error->message, "format 5, from a newer dvpnode");
}

TEST(a_damaged_row_fails_the_open)
{
    store_close(store_open(test_dir(), DATABASE_MAY_BE_NEW, NULL));
    static const char *const bodies[] = {
        "'{'",
        "'[]'",
        "json_object('kind', 'Secret', 'metadata', json_object('name', 'b'))",
        "json_object('kind', 'Event', 'metadata', json_object('name', 'b', 'uid', 'c'))",
        "json_object('kind', 'Secret', 'metadata', json_object('name', 'b', 'uid', '' || x'ff'))",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        g_autofree char *sql =
            g_strdup_printf("REPLACE INTO objects VALUES ('Secret/a/b', %s)", bodies[i]);
        run_sql(sql);
        g_autoptr(GError) error = NULL;
        g_assert_null(store_open(test_dir(), DATABASE_MAY_BE_NEW, &error));
        test_assert_contains(error->message, "Secret/a/b is damaged");
    }
}

TEST(fields_that_have_no_type_are_stored_again)
{
    store_close(store_open(test_dir(), DATABASE_MAY_BE_NEW, NULL));
    run_sql("INSERT INTO objects VALUES ('Secret/a/b', json_object('kind', 'Secret', 'later', 7,"
            " 'metadata', json_object('namespace', 'a', 'name', 'b', 'uid', 'c')))");
    Store *first = store_open(test_dir(), DATABASE_MAY_BE_NEW, NULL);
    g_autoptr(Object) edited = object_copy(store_get(first, "Secret/a/b"));
    object_annotate(edited, "note", "x");
    store_put(first, edited);
    g_assert_true(store_commit(first, NULL));
    store_close(first);

    g_autoptr(Store) second = store_open(test_dir(), DATABASE_MAY_BE_NEW, NULL);
    g_autoptr(json_t) json = object_to_json(store_get(second, "Secret/a/b"));
    g_assert_cmpstr(json_text_at(json, "metadata.annotations.note"), ==, "x");
    g_assert_cmpint(json_integer_at(json, "later"), ==, 7);
}
