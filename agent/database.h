#pragma once

#include <glib.h>

/* The SQLite file under the store: one row of JSON for each object. */
typedef struct Database Database;

enum {
    DATABASE_FORMAT = 4,
};

/* Locks the folder for as long as the database is open. Refuses a newer format. */
Database *database_open(const char *folder, GError **error);
void database_close(Database *database);

/* A UUID that was made with the file. */
const char *database_id(const Database *database);

/* The revision of the last commit when the file was opened. */
gint64 database_first_revision(const Database *database);

typedef gboolean (*RowReader)(const char *key, const char *body, gpointer data, GError **error);
gboolean database_read(Database *database, RowReader reader, gpointer data, GError **error);

typedef struct {
    const char *key;
    char *body; /* NULL removes the row. */
} Row;

/* Writes all rows durably, or none. */
gboolean database_write(Database *database, const Row *rows, size_t count, gint64 revision,
                        GError **error);

/* Reads the rows without the lock, and changes nothing. A folder with no database has none. */
gboolean database_peek(const char *folder, RowReader reader, gpointer data, GError **error);
