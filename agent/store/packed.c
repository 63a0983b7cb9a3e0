#include "agent/store/packed.h"

#include <malloc.h>
#include <zstd.h>

#include "base/timer.h"

enum {
    /* A tree is dropped if it has not been used between two sweeps. */
    SWEEP_MS = 100,
    /* If the cached trees represent more JSON than this, all are dropped as soon as possible. */
    MAX_OPEN_BYTES = 8 * 1024 * 1024,
    MIN_DROPS_BEFORE_TRIM = 64,
    MAX_DICTIONARY_BYTES = 4096,
};

struct Packer {
    GPtrArray *open;
    Timer *sweep_timer;
    unsigned dropped;
    size_t open_bytes;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    char *dictionaries[KIND_COUNT]; /* The first object of each kind is its zstd dictionary. */
};

struct Packed {
    Packer *packer;
    json_t *tree;
    void *bytes;
    guint32 byte_count, text_length;
    guint32 references;
    guint8 kind;
    guint8 was_used;
};

Packed *packed_ref(Packed *packed)
{
    if (packed)
        packed->references++;
    return packed;
}

void packed_unref(gpointer data)
{
    Packed *packed = data;
    if (!packed || --packed->references)
        return;
    json_decref(packed->tree);
    g_free(packed->bytes);
    g_free(packed);
}

static void drop_trees(Packer *packer, gboolean keep_used)
{
    for (guint i = packer->open->len; i-- > 0;) {
        Packed *packed = packer->open->pdata[i];
        if (!packed->bytes || (keep_used && packed->was_used)) {
            packed->was_used = FALSE;
            continue;
        }
        g_clear_pointer(&packed->tree, json_release);
        packer->open_bytes -= packed->text_length;
        g_ptr_array_remove_index_fast(packer->open, i);
        packer->dropped++;
    }
}

static void schedule_sweep(Packer *packer)
{
    timer_set_no_later(packer->sweep_timer,
                       g_get_monotonic_time() + SWEEP_MS * G_TIME_SPAN_MILLISECOND);
}

static void sweep(gpointer data)
{
    Packer *packer = data;
    drop_trees(packer, packer->open_bytes <= MAX_OPEN_BYTES);
    if (packer->open->len) {
        schedule_sweep(packer);
    } else if (packer->dropped >= MIN_DROPS_BEFORE_TRIM) {
        packer->dropped = 0;
        malloc_trim(0);
    }
}

Packer *packer_new(void)
{
    Packer *packer = g_new(Packer, 1);
    *packer = (Packer){ g_ptr_array_new_with_free_func(packed_unref), timer_new(sweep, packer),
                        .compressor = ZSTD_createCCtx(), .decompressor = ZSTD_createDCtx() };
    return packer;
}

void packer_free(Packer *packer)
{
    g_ptr_array_unref(packer->open);
    timer_free(packer->sweep_timer);
    ZSTD_freeCCtx(packer->compressor);
    ZSTD_freeDCtx(packer->decompressor);
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        g_free(packer->dictionaries[kind]);
    g_free(packer);
}

void packer_drop_trees(Packer *packer)
{
    drop_trees(packer, FALSE);
}

static void add_open_bytes(const Packed *packed)
{
    Packer *packer = packed->packer;
    packer->open_bytes += packed->text_length;
    if (packer->open_bytes > MAX_OPEN_BYTES)
        timer_set(packer->sweep_timer, 0);
}

/* Takes ownership of the tree. */
static void cache_tree(Packed *packed, json_t *tree)
{
    packed->tree = tree;
    packed->was_used = TRUE;
    if (!packed->packer->open->len)
        schedule_sweep(packed->packer);
    g_ptr_array_add(packed->packer->open, packed_ref(packed));
    add_open_bytes(packed);
}

Packed *packed_new(Packer *packer, json_t *object)
{
    Packed *packed = g_new(Packed, 1);
    *packed = (Packed){ packer, .references = 1, .kind = (guint8)object_kind(object)->id };
    cache_tree(packed, json_incref(object));
    return packed;
}

static void pack_text(Packed *packed, const char *text)
{
    char **dictionary = &packed->packer->dictionaries[packed->kind];
    size_t length = strlen(text), capacity = ZSTD_compressBound(length);
    if (!*dictionary)
        *dictionary = g_strndup(text, MIN(length, MAX_DICTIONARY_BYTES));
    g_autofree char *bytes = g_malloc(capacity);
    size_t count = ZSTD_compress_usingDict(packed->packer->compressor, bytes, capacity, text,
                                           length, *dictionary, strlen(*dictionary), 1);
    g_assert(!ZSTD_isError(count));
    packed->bytes = g_memdup2(bytes, count);
    packed->byte_count = (guint32)count;
    packed->text_length = (guint32)length;
}

void packed_compress(Packed *packed, const char *text)
{
    pack_text(packed, text);
    add_open_bytes(packed);
}

Packed *packed_from_text(Packer *packer, KindId kind, const char *text)
{
    Packed *packed = g_new(Packed, 1);
    *packed = (Packed){ packer, .references = 1, .kind = (guint8)kind };
    pack_text(packed, text);
    return packed;
}

static char *unpack_text(const Packed *packed)
{
    const char *dictionary = packed->packer->dictionaries[packed->kind];
    char *text = g_malloc0(packed->text_length + 1);
    ZSTD_decompress_usingDict(packed->packer->decompressor, text, packed->text_length,
                              packed->bytes, packed->byte_count, dictionary, strlen(dictionary));
    return text;
}

json_t *packed_read(const Packed *packed)
{
    if (packed->tree)
        return json_incref(packed->tree);
    g_autofree char *text = unpack_text(packed);
    json_t *tree = json_loadb(text, packed->text_length, 0, NULL);
    /* Returning NULL would make the object appear deleted. */
    g_assert(tree);
    return tree;
}

json_t *packed_open(Packed *packed)
{
    if (!packed)
        return NULL;
    packed->was_used = TRUE;
    if (!packed->tree)
        cache_tree(packed, packed_read(packed));
    return packed->tree;
}

gboolean packed_may_have(const Packed *packed, const char *const *keys)
{
    if (packed->tree)
        return TRUE;
    g_autofree char *text = unpack_text(packed);
    for (; *keys; keys++) {
        g_autofree char *member = g_strconcat("\"", *keys, "\":", NULL);
        if (strstr(text, member))
            return TRUE;
    }
    return FALSE;
}

KindId packed_kind(const Packed *packed)
{
    return packed->kind;
}

size_t packed_size(const Packed *packed)
{
    return packed ? packed->text_length : 0;
}
