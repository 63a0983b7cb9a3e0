#include "agent/store/packed.h"

#include <malloc.h>
#include <zstd.h>

#include "base/timer.h"

enum {
    /* A tree goes once it has not been used from one sweep to the next. */
    SWEEP_MS = 100,
    /* With more JSON than this in trees, all go at the next chance. */
    MAX_OPEN_BYTES = 8 * 1024 * 1024,
    TREES_WORTH_A_TRIM = 64,
    MAX_SAMPLE_BYTES = 4096,
};

struct Packer {
    GPtrArray *open;
    Timer *sweeper;
    unsigned dropped;
    size_t open_bytes;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    char *samples[KIND_COUNT]; /* The first of each kind is the dictionary for the others. */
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

static void drop_trees(Packer *packer, gboolean spares_used)
{
    for (guint i = packer->open->len; i-- > 0;) {
        Packed *packed = packer->open->pdata[i];
        if (!packed->bytes || (spares_used && packed->was_used)) {
            packed->was_used = FALSE;
            continue;
        }
        g_clear_pointer(&packed->tree, json_release);
        packer->open_bytes -= packed->text_length;
        g_ptr_array_remove_index_fast(packer->open, i);
        packer->dropped++;
    }
}

static void sweep_later(Packer *packer)
{
    timer_set_no_later(packer->sweeper,
                       g_get_monotonic_time() + SWEEP_MS * G_TIME_SPAN_MILLISECOND);
}

static void sweep(gpointer data)
{
    Packer *packer = data;
    drop_trees(packer, packer->open_bytes <= MAX_OPEN_BYTES);
    if (packer->open->len) {
        sweep_later(packer);
    } else if (packer->dropped >= TREES_WORTH_A_TRIM) {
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
    timer_free(packer->sweeper);
    ZSTD_freeCCtx(packer->compressor);
    ZSTD_freeDCtx(packer->decompressor);
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        g_free(packer->samples[kind]);
    g_free(packer);
}

void packer_drop_trees(Packer *packer)
{
    drop_trees(packer, FALSE);
}

static void count_open(const Packed *packed)
{
    Packer *packer = packed->packer;
    packer->open_bytes += packed->text_length;
    if (packer->open_bytes > MAX_OPEN_BYTES)
        timer_set(packer->sweeper, 0);
}

/* Takes over the tree. */
static void hold_tree(Packed *packed, json_t *tree)
{
    packed->tree = tree;
    packed->was_used = TRUE;
    if (!packed->packer->open->len)
        sweep_later(packed->packer);
    g_ptr_array_add(packed->packer->open, packed_ref(packed));
    count_open(packed);
}

Packed *packed_new(Packer *packer, json_t *object)
{
    Packed *packed = g_new(Packed, 1);
    *packed = (Packed){ packer, .references = 1, .kind = (guint8)object_kind(object)->id };
    hold_tree(packed, json_incref(object));
    return packed;
}

static void pack_text(Packed *packed, const char *text)
{
    char **sample = &packed->packer->samples[packed->kind];
    size_t length = strlen(text), room = ZSTD_compressBound(length);
    if (!*sample)
        *sample = g_strndup(text, MIN(length, MAX_SAMPLE_BYTES));
    g_autofree char *bytes = g_malloc(room);
    size_t count = ZSTD_compress_usingDict(packed->packer->compressor, bytes, room, text, length,
                                           *sample, strlen(*sample), 1);
    g_assert(!ZSTD_isError(count));
    packed->bytes = g_memdup2(bytes, count);
    packed->byte_count = (guint32)count;
    packed->text_length = (guint32)length;
}

void packed_compress(Packed *packed, const char *text)
{
    pack_text(packed, text);
    count_open(packed);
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
    const char *sample = packed->packer->samples[packed->kind];
    char *text = g_malloc0(packed->text_length + 1);
    ZSTD_decompress_usingDict(packed->packer->decompressor, text, packed->text_length,
                              packed->bytes, packed->byte_count, sample, strlen(sample));
    return text;
}

json_t *packed_read(const Packed *packed)
{
    if (packed->tree)
        return json_incref(packed->tree);
    g_autofree char *text = unpack_text(packed);
    json_t *tree = json_loadb(text, packed->text_length, 0, NULL);
    /* To go on would be to take the object for deleted. */
    g_assert(tree);
    return tree;
}

json_t *packed_open(Packed *packed)
{
    if (!packed)
        return NULL;
    packed->was_used = TRUE;
    if (!packed->tree)
        hold_tree(packed, packed_read(packed));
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
