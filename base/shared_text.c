#include "base/shared_text.h"

#include "base/lock.h"

typedef struct {
    int references;
    char chars[];
} SharedText;

/* The lock also covers every change of a count to or from 0. */
static GMutex lock;
static GHashTable *interned;
static guint64 seed;

static SharedText *header_of(const char *shared)
{
    return (SharedText *)(shared - offsetof(SharedText, chars));
}

/* FNV-1a with a random basis, since clients could choose labels that collide under g_str_hash. */
static guint hash_text(gconstpointer text)
{
    guint64 hash = seed;
    for (const guchar *each = text; *each; each++)
        hash = (hash ^ *each) * G_GUINT64_CONSTANT(0x100000001b3);
    return (guint)(hash ^ hash >> 32);
}

static char *allocate(const char *text)
{
    size_t length = strlen(text);
    SharedText *shared = g_malloc(sizeof *shared + length + 1);
    shared->references = 1;
    return memcpy(shared->chars, text, length + 1);
}

const char *shared_text_new(const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *repaired =
        g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    text = repaired ? repaired : text;

    LOCK_TO_END_OF_BLOCK(&lock);
    if (!interned) {
        seed = (guint64)g_random_int() << 32 | g_random_int();
        interned = g_hash_table_new(hash_text, g_str_equal);
    }
    const char *found = shared_text_ref(g_hash_table_lookup(interned, text));
    char *added = found ? NULL : allocate(text);
    if (added)
        g_hash_table_add(interned, added);
    return found ? found : added;
}

const char *shared_text_ref(const char *shared)
{
    if (shared)
        g_atomic_int_inc(&header_of(shared)->references);
    return shared;
}

void shared_text_unref(const char *shared)
{
    if (!shared)
        return;
    int *references = &header_of(shared)->references;
    for (int count; (count = g_atomic_int_get(references)) > 1;)
        if (g_atomic_int_compare_and_exchange(references, count, count - 1))
            return;

    LOCK_TO_END_OF_BLOCK(&lock);
    if (!g_atomic_int_dec_and_test(references))
        return;
    g_hash_table_remove(interned, shared);
    g_free(header_of(shared));
}
