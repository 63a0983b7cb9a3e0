#include <sqlite3.h>

#include "agent/volume.h"
#include "tests/unit/test.h"

static const char format_1[] =
    "CREATE TABLE store (id TEXT NOT NULL, revision INTEGER NOT NULL);"
    "CREATE TABLE objects (key TEXT PRIMARY KEY, body TEXT NOT NULL);"
    "INSERT INTO store VALUES ('id', 4);"
    "INSERT INTO objects VALUES"
    " ('ClusterVirtualImage//os', '{\"kind\": \"ClusterVirtualImage\","
    "   \"metadata\": {\"name\": \"os\", \"uid\": \"i\"}, \"status\": {\"format\": \"raw\"}}'),"
    " ('VirtualDisk/a/root', '{\"kind\": \"VirtualDisk\","
    "   \"metadata\": {\"name\": \"root\", \"namespace\": \"a\", \"uid\": \"d\"}, \"status\":"
    "   {\"capacity\": \"1Gi\", \"base\": {\"uid\": \"i\", \"format\": \"raw\"}}}'),"
    " ('StorageClass//local', '{\"kind\": \"StorageClass\","
    "   \"metadata\": {\"name\": \"local\", \"uid\": \"c\"}, \"allowVolumeExpansion\": false}');"
    "PRAGMA user_version = 1";

static void check_files(const Config *config, const Store *store)
{
    json_t *image = store_find(store, KIND_CLUSTER_IMAGE, NULL, "os");
    json_t *disk = store_find(store, KIND_DISK, "a", "root");
    g_auto(Disk) cached = volume_file(config, image, json_at(image, "status"));
    g_auto(Disk) overlay = volume_file(config, disk, json_at(disk, "status"));
    g_assert_cmpstr(cached.path, ==, "/var/lib/dvpnode/images/i.img");
    g_assert_cmpstr(cached.format, ==, "raw");
    g_assert_cmpstr(overlay.path, ==, "/var/lib/dvpnode/disks/d.qcow2");
    g_assert_cmpstr(overlay.base_path, ==, cached.path);
    g_assert_cmpstr(overlay.base_format, ==, "raw");
    g_assert_true(json_is_true(
        json_at(store_find(store, KIND_STORAGE_CLASS, NULL, "local"), "allowVolumeExpansion")));
}

TEST(disks_and_images_of_format_1_keep_their_files)
{
    const char *folder = test_folder();
    g_autofree char *path = g_build_filename(folder, "dvpnode.db", NULL);
    sqlite3 *database = NULL;
    sqlite3_open(path, &database);
    g_assert_cmpint(sqlite3_exec(database, format_1, NULL, NULL, NULL), ==, SQLITE_OK);
    sqlite3_close(database);

    g_autoptr(Config) config = config_load("/dev/null", NULL);
    for (int opening = 0; opening < 2; opening++) {
        g_autoptr(Store) store = store_open(folder, DATABASE_MAY_BE_NEW, NULL);
        check_files(config, store);
        store_put(store, store_find(store, KIND_DISK, "a", "root"));
        g_assert_true(store_commit(store, NULL));
    }
}

static void check_opens_whole_and_is_closed_to_older_agents(const char *old_format)
{
    const char *folder = test_folder();
    g_autofree char *path = g_build_filename(folder, "dvpnode.db", NULL);
    g_autoptr(json_t) secret =
        test_json("{'kind': 'Secret', 'data': {'a': 'Yg=='}, "
                  "'metadata': {'name': 's', 'namespace': 'a', 'uid': 'u'}}");
    Store *old = store_open(folder, DATABASE_MAY_BE_NEW, NULL);
    store_put(old, secret);
    g_assert_true(store_commit(old, NULL));
    store_close(old);
    sqlite3 *database = NULL;
    sqlite3_open(path, &database);
    sqlite3_exec(database, old_format, NULL, NULL, NULL);

    g_autoptr(Store) store = store_open(folder, DATABASE_MAY_BE_NEW, NULL);
    g_assert_true(json_same(store_find(store, KIND_SECRET, "a", "s"), secret));
    sqlite3_stmt *format = NULL;
    sqlite3_prepare_v2(database, "PRAGMA user_version", -1, &format, NULL);
    sqlite3_step(format);
    g_assert_cmpint(sqlite3_column_int(format, 0), ==, 4);
    sqlite3_finalize(format);
    sqlite3_close(database);
}

TEST(a_database_of_format_2_opens_whole)
{
    check_opens_whole_and_is_closed_to_older_agents("PRAGMA user_version = 2");
}

TEST(a_database_of_format_3_opens_whole)
{
    check_opens_whole_and_is_closed_to_older_agents("PRAGMA user_version = 3");
}
