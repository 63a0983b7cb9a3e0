#pragma once

#include <glib.h>

/* The SQLite file under the store: one row of JSON for each object. */
typedef struct Database Database;

enum {
    DATABASE_FORMAT = 4,
};

typedef enum {
    DATABASE_MAY_BE_NEW,
    DATABASE_MUST_EXIST,
} DatabaseOrigin;

char *database_path(const char *dir);

/* Returns -1, or a descriptor that keeps other agents out of the folder until it is closed.
 * Waits up to 2 s for another holder. */
int database_lock(const char *dir, GError **error);

/* Locks the folder for as long as the database is open. Refuses a newer format. One that is damaged
 * or lost gives ERROR_CORRUPT. */
Database *database_open(const char *dir, DatabaseOrigin origin, GError **error);
void database_close(Database *database);

/* A UUID that was made with the file. */
const char *database_id(const Database *database);

/* The revision of the last commit when the file was opened. */
gint64 database_first_revision(const Database *database);

/* Fails unless each row is JSON with a name, a UID and its key's kind. */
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

/* The rest take no lock, and change nothing in the file that they read. */

/* Before a file is replaced. Fails only for a newer format, so a missing or damaged file passes. */
gboolean database_refuse_newer(const char *path, GError **error);

/* Makes a new file, which is not flushed, with the rows as they are at one moment. */
gboolean database_copy(const char *from, const char *to, GError **error);

gboolean database_peek(const char *path, DatabaseOrigin origin, RowReader reader, gpointer data,
                       GError **error);
