/* The SQLite database behind the store, with one row of JSON for each object. */
#pragma once

#include <glib.h>

typedef struct Database Database;

enum {
    DATABASE_FORMAT = 4,
};

typedef enum {
    DATABASE_MAY_BE_NEW,
    DATABASE_MUST_EXIST,
} DatabaseOrigin;

char *database_path(const char *dir);

/* Locks the directory against other agents until the returned descriptor is closed. Waits up to 2 s
 * for a lock that is held. Returns -1 on failure. */
int database_lock(const char *dir, GError **error);

/* Opens the database, and locks the directory until it is closed. Refuses a newer format. Fails
 * with ERROR_CORRUPT if the database is damaged or lost. */
Database *database_open(const char *dir, DatabaseOrigin origin, GError **error);
void database_close(Database *database);

/* Returns the UUID that was generated when the database was created. */
const char *database_id(const Database *database);

/* Returns the revision that the database had when it was opened. */
gint64 database_first_revision(const Database *database);

/* Checks that each row is JSON with a name, a UID and the kind that its key names. */
gboolean database_check_rows(Database *database, GError **error);
gboolean database_fail_row(const char *key, GError **error);

typedef gboolean (*RowReader)(const char *key, const char *body, gpointer data, GError **error);
gboolean database_read(Database *database, RowReader reader, gpointer data, GError **error);

typedef struct {
    const char *key;
    char *body; /* NULL removes the row. */
} Row;

/* Writes all rows durably, or none. */
gboolean database_write(Database *database, const Row *rows, size_t count, gint64 revision,
                        GError **error);

/* Sets the error for a stored file whose format is above DATABASE_FORMAT, and returns FALSE. */
gboolean database_fail_newer(const char *path, gint64 format, GError **error);

/* The functions below take no lock, and do not modify the file that they read. */

/* Checks a file before it is replaced. Fails for a newer format, but not if missing or damaged. */
gboolean database_refuse_newer(const char *path, GError **error);

/* Writes a consistent snapshot of the database to a new file, which is not flushed. */
gboolean database_copy(const char *from, const char *to, GError **error);

/* Calls `reader` for each row. With DATABASE_MAY_BE_NEW, a missing file counts as empty. */
gboolean database_peek(const char *path, DatabaseOrigin origin, RowReader reader, gpointer data,
                       GError **error);
