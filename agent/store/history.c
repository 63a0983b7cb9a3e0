#include "agent/store/history.h"

enum {
    MAX_CHANGES = 4096,
    MAX_BYTES = 16 * 1024 * 1024,
};

struct History {
    Change ring[MAX_CHANGES];
    gint64 dropped; /* The ring has the revisions after this one, up to `latest`. */
    gint64 latest;
    size_t bytes;
};

History *history_new(gint64 revision)
{
    History *history = g_new0(History, 1);
    history->dropped = history->latest = revision;
    return history;
}

static void drop_oldest(History *history)
{
    Change *change = &history->ring[++history->dropped % MAX_CHANGES];
    history->bytes -= stored_bytes(change->before) + stored_bytes(change->after);
    change_clear(change);
}

void history_free(History *history)
{
    while (history->dropped < history->latest)
        drop_oldest(history);
    g_free(history);
}

void history_add(History *history, const Change *change)
{
    while (history->latest - history->dropped >= MAX_CHANGES || history->bytes > MAX_BYTES)
        drop_oldest(history);
    history->ring[change->revision % MAX_CHANGES] =
        (Change){ change->revision, object_ref(change->before), object_ref(change->after) };
    history->bytes += stored_bytes(change->before) + stored_bytes(change->after);
    history->latest = change->revision;
}

gboolean history_covers(const History *history, gint64 revision)
{
    return revision >= history->dropped && revision <= history->latest;
}

const Change *history_after(const History *history, gint64 revision)
{
    return revision < history->latest ? &history->ring[(revision + 1) % MAX_CHANGES] : NULL;
}
