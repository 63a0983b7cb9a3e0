#include "agent/recovery/backup.h"

#include <errno.h>
#include <stdio.h>

#include "agent/migration/protocol/migration.h"
#include "agent/recovery/recovery.h"
#include "base/error.h"
#include "base/file.h"

DatabaseOrigin backup_expected_origin(const Config *config)
{
    static const char *const names[] = { "folders", "vms" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(config->state_dir, names[i], NULL);
        g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
        if (dir && g_dir_read_name(dir))
            return DATABASE_MUST_EXIST;
    }
    return DATABASE_MAY_BE_NEW;
}

Store *backup_open_store(const Config *config, GError **error)
{
    g_autoptr(GError) cause = NULL;
    Store *store = store_open(config->state_dir, backup_expected_origin(config), &cause);
    if (error_is(cause, ERROR_CORRUPT))
        fail(error, ERROR_CORRUPT,
             "%s. No VM or disk has been touched. Stop the agent, and run `dvpnode restore "
             "FILE` with a backup, or `dvpnode restore --empty` to keep only the disks",
             cause->message);
    else if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return store;
}

/* Once restored, an unsettled Migration could claim a VM that has long been on another host. */
static gboolean reject_unsettled_migration(const char *key, const char *body,
                                           gpointer data G_GNUC_UNUSED, GError **error)
{
    g_autoptr(json_t) json = g_str_has_prefix(key, "Migration/") ? json_loads(body, 0, NULL) : NULL;
    g_autoptr(Object) object = object_from_json(json);
    const Migration *migration =
        object_kind(object) == &kinds[KIND_MIGRATION] ? as_migration(object) : NULL;
    return !migration || migration_state(migration) == MIGRATION_STATE_SETTLED ||
           fail(error, ERROR_CONFLICT,
                "the migration of virtualmachine/%s is not settled; try again once it is. See: "
                "dvpnode get migrations",
                migration->spec.virtual_machine_name);
}

static gboolean accept_row(const char *key G_GNUC_UNUSED, const char *body G_GNUC_UNUSED,
                           gpointer data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return TRUE;
}

static gboolean check_target(const Config *config, const char *path, GError **error)
{
    g_autofree char *dir = g_path_get_dirname(path);
    g_autofree char *real_dir = realpath(dir, NULL), *state = realpath(config->state_dir, NULL);
    if (!real_dir)
        return fail_errno(error, "cannot write into %s", dir);
    if (g_strcmp0(real_dir, state) == 0)
        return fail(
            error, ERROR_INVALID,
            "%s is in the state directory, and would be lost with it; choose another location",
            path);
    if (!database_refuse_newer(path, error))
        return FALSE;
    return !g_file_test(path, G_FILE_TEST_EXISTS) ||
           database_peek(path, DATABASE_MUST_EXIST, accept_row, NULL, NULL) ||
           fail(error, ERROR_ALREADY_EXISTS,
                "%s exists, and is not a backup; name another file, or remove it", path);
}

gboolean backup_save(const Config *config, const char *path, GError **error)
{
    g_autofree char *database = database_path(config->state_dir);
    /* SQLite would treat a name that begins with `file:` as a URI. */
    g_autofree char *target = g_canonicalize_filename(path, NULL);
    g_autofree char *partial = file_partial_path(target);
    if (!check_target(config, target, error))
        return FALSE;
    unlink(partial);
    gboolean saved =
        database_copy(database, partial, error) &&
        database_peek(partial, DATABASE_MUST_EXIST, reject_unsettled_migration, NULL, error) &&
        file_publish(target, error);
    unlink(partial);
    return saved;
}

static gboolean prepare_database(const Config *config, const Controllers *controllers,
                                 const char *path, const char *dir, GPtrArray *notes,
                                 GError **error)
{
    g_autofree char *copy = database_path(dir);
    g_autofree char *source = path ? g_canonicalize_filename(path, NULL) : NULL;
    if (!dir_remove(dir, error) || !dir_create(dir, error) ||
        (path &&
         !(database_copy(source, copy, error) &&
           database_peek(copy, DATABASE_MUST_EXIST, reject_unsettled_migration, NULL, error))))
        return FALSE;
    g_autoptr(Store) store = store_open(dir, DATABASE_MAY_BE_NEW, error);
    return store && recovery_adjust(config, controllers, store, notes, error) &&
           store_commit(store, error);
}

/* A file that does not exist is no error. */
static gboolean move_file(const char *from, const char *to, const char *suffix, GError **error)
{
    g_autofree char *source = g_strconcat(from, suffix, NULL);
    g_autofree char *target = g_strconcat(to, suffix, NULL);
    return rename(source, target) == 0 || errno == ENOENT ||
           fail_errno(error, "cannot rename %s", source);
}

/* The main file moves out first and in last, so it is never paired with the wrong WAL. */
static gboolean replace_database(const Config *config, const char *dir, GPtrArray *notes,
                                 GError **error)
{
    static const char *const suffixes[] = { "", "-wal", "-shm" };
    g_autofree char *current = database_path(config->state_dir), *restored = database_path(dir);
    g_autofree char *replaced =
        g_strdup_printf("%s.replaced-%" G_GINT64_FORMAT, current, g_get_real_time());
    if (!file_flush(restored, error))
        return FALSE;
    size_t moved = 0;
    while (moved < G_N_ELEMENTS(suffixes) && move_file(current, replaced, suffixes[moved], error))
        moved++;
    if (moved < G_N_ELEMENTS(suffixes) || !file_flush(config->state_dir, error) ||
        !(rename(restored, current) == 0 || fail_errno(error, "cannot rename %s", restored))) {
        while (moved && move_file(replaced, current, suffixes[moved - 1], NULL))
            moved--;
        return FALSE;
    }
    if (g_file_test(replaced, G_FILE_TEST_EXISTS))
        g_ptr_array_add(notes,
                        g_strconcat("the database that was here is kept as ", replaced, NULL));
    return file_flush(config->state_dir, error);
}

gboolean backup_restore(const Config *config, const Controllers *controllers, const char *path,
                        GPtrArray *notes, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!config_create_dirs(config, error))
        return FALSE;
    G_GNUC_UNUSED g_auto(Descriptor) lock = database_lock(config->state_dir, &cause);
    if (error_is(cause, ERROR_CONFLICT))
        return fail(error, ERROR_CONFLICT,
                    "the agent is running; first run: systemctl stop dvpnode.socket dvpnode");
    if (cause)
        return fail(error, ERROR_FAILED, "%s", cause->message);

    /* The database's format version also covers the other files in the state directory. */
    g_autofree char *current = database_path(config->state_dir);
    g_autofree char *dir = g_build_filename(config->state_dir, "restore.work", NULL);
    gboolean restored = database_refuse_newer(current, error) &&
                        prepare_database(config, controllers, path, dir, notes, error) &&
                        replace_database(config, dir, notes, error);
    dir_remove(dir, NULL);
    return restored;
}
