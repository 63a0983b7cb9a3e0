#include "agent/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"

enum {
    BUSY_TIMEOUT_MS = 1000,
    LOCK_TIMEOUT_MS = 2000,
    LOCK_POLL_MS = 10,
    SPARE_BYTES = 2 * 1024 * 1024,
    /* SQLite restarts the write-ahead log once it reaches 4 MiB. */
    WAL_BYTES = 8 * 1024 * 1024,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_close)

struct Database {
    sqlite3 *sqlite;
    char *path;
    int lock;
    int file, log; /* Kept open, because closing a file drops SQLite's locks on it. */
    char *id;
    gint64 first_revision;
};

static gboolean fail_damaged(const Database *database, const char *detail, GError **error)
{
    return fail(error, ERROR_CORRUPT, "the database %s is damaged: %s", database->path, detail);
}

static gboolean fail_missing(const Database *database, GError **error)
{
    return fail(error, ERROR_CORRUPT, "the database %s is missing or empty", database->path);
}

static gboolean fail_sqlite(const Database *database, GError **error)
{
    int code = sqlite3_errcode(database->sqlite);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return fail_damaged(database, sqlite3_errmsg(database->sqlite), error);
    return fail(error, ERROR_FAILED, "the database %s: %s", database->path,
                sqlite3_errmsg(database->sqlite));
}

static gboolean execute(Database *database, const char *sql, GError **error)
{
    return sqlite3_exec(database->sqlite, sql, NULL, NULL, NULL) == SQLITE_OK ||
           fail_sqlite(database, error);
}

/* `first` and `second` may be NULL if the statement has no such parameter. */
static sqlite3_stmt *prepare(Database *database, const char *sql, const char *first,
                             const char *second)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(database->sqlite, sql, -1, &statement, NULL);
    if (statement && first)
        sqlite3_bind_text(statement, 1, first, -1, SQLITE_STATIC);
    if (statement && second)
        sqlite3_bind_text(statement, 2, second, -1, SQLITE_STATIC);
    return statement;
}

static gboolean execute_with_params(Database *database, const char *sql, const char *first,
                                    const char *second, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = prepare(database, sql, first, second);
    return (statement && sqlite3_step(statement) == SQLITE_DONE) || fail_sqlite(database, error);
}

static sqlite3_stmt *select_row(Database *database, const char *sql, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = prepare(database, sql, NULL, NULL);
    if (statement && sqlite3_step(statement) == SQLITE_ROW)
        return g_steal_pointer(&statement);
    fail_sqlite(database, error);
    return NULL;
}

/* A child that a killed agent has forked shares its lock until the exec. An fcntl lock would not be
 * inherited, but would not exclude a released agent either, which uses flock. */
static gboolean take_lock(int fd)
{
    for (int waited_ms = 0; flock(fd, LOCK_EX | LOCK_NB) != 0; waited_ms += LOCK_POLL_MS) {
        if (errno != EWOULDBLOCK || waited_ms >= LOCK_TIMEOUT_MS)
            return FALSE;
        g_usleep(LOCK_POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
    return TRUE;
}

int database_lock(const char *dir, GError **error)
{
    g_autofree char *path = g_build_filename(dir, "lock", NULL);
    g_auto(Descriptor) lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock >= 0 && take_lock(lock))
        return g_steal_fd(&lock);
    if (errno == EWOULDBLOCK)
        fail(error, ERROR_CONFLICT,
             "another agent already uses the state directory %s; stop it, or set another state_dir",
             dir);
    else
        fail_errno(error, "cannot lock %s", path);
    return -1;
}

static gboolean connect_sqlite(Database *database, int mode, GError **error)
{
    return (sqlite3_open_v2(database->path, &database->sqlite, mode, NULL) == SQLITE_OK &&
            sqlite3_busy_timeout(database->sqlite, BUSY_TIMEOUT_MS) == SQLITE_OK) ||
           fail_sqlite(database, error);
}

static gboolean open_file(Database *database, GError **error)
{
    /* The database contains Secrets. SQLite gives its other files the same mode. */
    database->file = open(database->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (database->file < 0)
        return fail_errno(error, "cannot open %s", database->path);
    return connect_sqlite(database, SQLITE_OPEN_READWRITE, error);
}

static void preallocate(int fd, gint64 min_bytes, gint64 spare_bytes)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return;
    gint64 bytes = MAX(min_bytes, file.st_size + spare_bytes);
    if (file.st_blocks * 512 < bytes)
        fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, bytes);
}

/* Preallocated space lets a deletion commit even when guests have filled the file system. */
static void reserve_space(Database *database)
{
    if (database->log < 0) {
        g_autofree char *path = g_strconcat(database->path, "-wal", NULL);
        database->log = open(path, O_WRONLY | O_CLOEXEC);
        sqlite3_file_control(database->sqlite, NULL, SQLITE_FCNTL_PERSIST_WAL, &(int){ TRUE });
    }
    preallocate(database->log, WAL_BYTES, 0);
    preallocate(database->file, 0, SPARE_BYTES);
}

static gboolean create_tables(Database *database, GError **error)
{
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *set_format = g_strdup_printf("PRAGMA user_version = %d", DATABASE_FORMAT);
    return execute(database,
                   "BEGIN;"
                   "CREATE TABLE store (id TEXT NOT NULL, revision INTEGER NOT NULL);"
                   "CREATE TABLE objects (key TEXT PRIMARY KEY, body TEXT NOT NULL)",
                   error) &&
           execute(database, set_format, error) &&
           execute_with_params(database, "INSERT INTO store VALUES (?, 1)", id, NULL, error) &&
           execute(database, "COMMIT", error);
}

gboolean database_fail_newer(const char *path, gint64 format, GError **error)
{
    return fail(error, ERROR_INVALID,
                "%s has format %" G_GINT64_FORMAT ", from a newer dvpnode, and this one reads up "
                "to format %d; install the newer version again",
                path, format, DATABASE_FORMAT);
}

/* Format 0 means that the database has no tables yet. */
static gboolean read_format(Database *database, DatabaseOrigin origin, int *format, GError **error)
{
    g_autoptr(sqlite3_stmt) row = select_row(database, "PRAGMA user_version", error);
    if (!row)
        return FALSE;
    *format = sqlite3_column_int(row, 0);
    if (*format == 0 && origin == DATABASE_MUST_EXIST)
        return fail_missing(database, error);
    if (*format > DATABASE_FORMAT)
        return database_fail_newer(database->path, *format, error);
    return *format == 0 || *format == DATABASE_FORMAT ||
           fail(error, ERROR_CORRUPT, "the database %s has format %d, which no release has used",
                database->path, *format);
}

/* A damaged index would silently hide rows. */
static gboolean check_integrity(Database *database, GError **error)
{
    g_autoptr(sqlite3_stmt) row = select_row(database, "PRAGMA integrity_check(1)", error);
    const char *finding = row ? (const char *)sqlite3_column_text(row, 0) : NULL;
    const char *last_line = finding ? strrchr(finding, '\n') : NULL;
    return finding && (g_str_equal(finding, "ok") ||
                       fail_damaged(database, last_line ? last_line + 1 : finding, error));
}

static gboolean set_up(Database *database, DatabaseOrigin origin, GError **error)
{
    int format = 0;
    /* The store has every object in memory, so SQLite needs to cache little more than the index. */
    return read_format(database, origin, &format, error) &&
           execute(database, "PRAGMA cache_size = -256", error) &&
           check_integrity(database, error) &&
           execute(database, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL", error) &&
           (format > 0 || create_tables(database, error));
}

char *database_path(const char *dir)
{
    return g_build_filename(dir, "dvpnode.db", NULL);
}

static Database *database_new(const char *path)
{
    Database *database = g_new(Database, 1);
    *database = (Database){ .path = g_strdup(path), .lock = -1, .file = -1, .log = -1 };
    return database;
}

/* SQLite would remove the log of an empty database, and the log may hold the only data left. */
static gboolean check_present(const Database *database, GError **error)
{
    struct stat file;
    return (stat(database->path, &file) == 0 ? file.st_size > 0 : errno != ENOENT) ||
           fail_missing(database, error);
}

Database *database_open(const char *dir, DatabaseOrigin origin, GError **error)
{
    g_autofree char *path = database_path(dir);
    g_autoptr(Database) database = database_new(path);
    database->lock = database_lock(dir, error);
    if (database->lock < 0 || (origin == DATABASE_MUST_EXIST && !check_present(database, error)) ||
        !open_file(database, error) || !set_up(database, origin, error))
        return NULL;

    g_autoptr(sqlite3_stmt) row = select_row(database, "SELECT id, revision FROM store", error);
    if (!row)
        return NULL;
    database->id = g_strdup((const char *)sqlite3_column_text(row, 0));
    database->first_revision = sqlite3_column_int64(row, 1);
    reserve_space(database);
    return g_steal_pointer(&database);
}

void database_close(Database *database)
{
    sqlite3_close(database->sqlite);
    int descriptors[] = { database->file, database->log, database->lock };
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    g_free(database->path);
    g_free(database->id);
    g_free(database);
}

const char *database_id(const Database *database)
{
    return database->id;
}

gint64 database_first_revision(const Database *database)
{
    return database->first_revision;
}

/* The check is in SQL because SQLite parses JSON several times faster than a tree is built. */
gboolean database_check_rows(Database *database, GError **error)
{
    g_autoptr(sqlite3_stmt) row =
        select_row(database,
                   "SELECT min(key) FROM objects WHERE NOT CASE WHEN json_valid(body) THEN "
                   "json_type(body, '$.metadata.name') IS 'text' AND "
                   "json_type(body, '$.metadata.uid') IS 'text' AND "
                   "instr(key, json_extract(body, '$.kind') || '/') IS 1 ELSE FALSE END",
                   error);
    const char *key = row ? (const char *)sqlite3_column_text(row, 0) : NULL;
    return row && (!key || database_fail_row(key, error));
}

gboolean database_fail_row(const char *key, GError **error)
{
    return fail(error, ERROR_CORRUPT, "the database's record of %s is damaged", key);
}

gboolean database_read(Database *database, RowReader reader, gpointer data, GError **error)
{
    g_autoptr(sqlite3_stmt) rows =
        prepare(database, "SELECT key, body FROM objects ORDER BY key", NULL, NULL);
    int result = SQLITE_ERROR;
    while (rows && (result = sqlite3_step(rows)) == SQLITE_ROW)
        if (!reader((const char *)sqlite3_column_text(rows, 0),
                    (const char *)sqlite3_column_text(rows, 1), data, error))
            return FALSE;
    return result == SQLITE_DONE || fail_sqlite(database, error);
}

gboolean database_write(Database *database, const Row *rows, size_t count, gint64 revision,
                        GError **error)
{
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, revision);
    gboolean written = execute(database, "BEGIN IMMEDIATE", error);
    for (const Row *row = rows; written && row < rows + count; row++)
        written = execute_with_params(database,
                                      row->body ? "REPLACE INTO objects VALUES (?, ?)"
                                                : "DELETE FROM objects WHERE key = ?",
                                      row->key, row->body, error);
    if (written &&
        execute_with_params(database, "UPDATE store SET revision = ?", number, NULL, error) &&
        execute(database, "COMMIT", error)) {
        reserve_space(database);
        return TRUE;
    }
    execute(database, "ROLLBACK", NULL);
    return FALSE;
}

static gboolean connect_read_only(Database *database, DatabaseOrigin origin, int *format,
                                  GError **error)
{
    return check_present(database, error) &&
           (access(database->path, R_OK) == 0 ||
            fail_errno(error, "cannot read %s", database->path)) &&
           connect_sqlite(database, SQLITE_OPEN_READONLY, error) &&
           read_format(database, origin, format, error);
}

gboolean database_refuse_newer(const char *path, GError **error)
{
    g_autoptr(Database) database = database_new(path);
    int format = 0;
    connect_read_only(database, DATABASE_MAY_BE_NEW, &format, NULL);
    return format <= DATABASE_FORMAT || database_fail_newer(path, format, error);
}

gboolean database_copy(const char *from, const char *to, GError **error)
{
    g_autoptr(Database) database = database_new(from);
    int format = 0;
    if (!connect_read_only(database, DATABASE_MUST_EXIST, &format, error) ||
        !check_integrity(database, error))
        return FALSE;
    g_auto(Descriptor) copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return (copy >= 0 || fail_errno(error, "cannot create %s", to)) &&
           execute_with_params(database, "VACUUM INTO ?", to, NULL, error);
}

gboolean database_peek(const char *path, DatabaseOrigin origin, RowReader reader, gpointer data,
                       GError **error)
{
    g_autoptr(Database) database = database_new(path);
    int format = 0;
    if (origin == DATABASE_MAY_BE_NEW && !check_present(database, NULL))
        return TRUE;
    return connect_read_only(database, origin, &format, error) &&
           (format == 0 || database_read(database, reader, data, error));
}
