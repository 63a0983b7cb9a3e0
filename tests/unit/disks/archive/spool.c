/* Tests writing plain and compressed streams to sparse files. */
#include <zstd.h>

#include "api/quantity.h"
#include "disks/archive/spool.h"
#include "tests/unit/test.h"

static GByteArray *runs_of_data_and_zeros(GRand *random)
{
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (const guint8 *)"x", 1);
    for (int runs = g_rand_int_range(random, 0, 8); runs > 0; runs--) {
        guint start = bytes->len, length = 1U << g_rand_int_range(random, 0, 21);
        g_byte_array_set_size(bytes, start + length);
        memset(bytes->data + start, g_rand_boolean(random) ? 0 : runs, length);
    }
    return bytes;
}

static GByteArray *compress_in_two_frames(const GByteArray *plain)
{
    GByteArray *packed = g_byte_array_new();
    guint half = plain->len / 2;
    g_byte_array_set_size(packed, (guint)ZSTD_compressBound(plain->len) + 100);
    size_t first = ZSTD_compress(packed->data, packed->len, plain->data, half, 1);
    size_t second = ZSTD_compress(packed->data + first, packed->len - first, plain->data + half,
                                  plain->len - half, 1);
    return g_byte_array_set_size(packed, (guint)(first + second));
}

TEST(the_file_is_the_same_for_any_chunk_sizes)
{
    g_autofree char *path = g_build_filename(test_dir(), "file", NULL);
    g_autoptr(GRand) random = test_random();
    for (int round = 0; round < 100; round++) {
        g_autoptr(GByteArray) plain = runs_of_data_and_zeros(random);
        g_autoptr(GByteArray) stream =
            round % 2 ? compress_in_two_frames(plain) : g_byte_array_ref(plain);
        g_autoptr(Spool) spool = spool_new(path, GIB, NULL);
        for (guint at = 0, length; at < stream->len; at += length) {
            length = 1U << g_rand_int_range(random, 0, at < 8 ? 3 : 21);
            length = MIN(length, stream->len - at);
            g_assert_true(spool_write(spool, stream->data + at, length, NULL, NULL));
        }
        g_assert_true(spool_finish(spool, NULL));

        g_autofree char *written = NULL;
        gsize length = 0;
        g_assert_true(g_file_get_contents(path, &written, &length, NULL));
        g_assert_cmpmem(written, length, plain->data, plain->len);
    }
}
