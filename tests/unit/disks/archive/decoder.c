/* Tests how the decoder handles concatenated streams, padding and trailers. */
#include "disks/archive/decoder.h"
#include "tests/unit/test.h"

/* Each of the first two unpacks to "a". */
#define GZIP "\x1f\x8b\x08\0\0\0\0\0\0\3\x4b\4\0\x43\xbe\xb7\xe8\1\0\0\0"
#define ZSTD "\x28\xb5\x2f\xfd\x20\1\x09\0\0a"
#define SKIPPABLE "\x5e\x2a\x4d\x18\0\0\0\0"
#define BYTES(text) text, sizeof(text) - 1

/* Returns the output, or the error message. */
static char *decode_in_steps(const char *bytes, size_t length, size_t step)
{
    g_auto(Decoder) decoder = { 0 };
    g_autoptr(GError) error = NULL;
    guint8 output[64] = { 0 };
    CodecBuffers buffers = { (const guint8 *)bytes, 0, output, sizeof output - 1 };
    do {
        buffers.in_left = MIN(step, length);
        length -= buffers.in_left;
    } while (decoder_run(&decoder, &buffers, !length, &error) && length);
    return g_strdup(error ? error->message : (const char *)output);
}

TEST(trailing_data_is_handled_the_same_for_any_chunk_size)
{
    static const struct {
        const char *bytes;
        size_t length;
        const char *output;
        const char *message;
    } cases[] = {
        { BYTES("plain"), "plain" },
        { BYTES(GZIP GZIP "\0\0\0"), "aa" },
        { BYTES(GZIP "\0\0signed by the maker"), "a" },
        { BYTES(SKIPPABLE SKIPPABLE ZSTD SKIPPABLE ZSTD SKIPPABLE), "aa" },
        { BYTES(GZIP "\x1f\x8b"), .message = "cut short" },
        { BYTES(GZIP "\0" GZIP), .message = "zeros and then another stream" },
        { BYTES(GZIP ZSTD), .message = "another format" },
        { BYTES(ZSTD "signed"), .message = "followed by other data" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (size_t step = 1; step <= cases[i].length; step++) {
            g_autofree char *result = decode_in_steps(cases[i].bytes, cases[i].length, step);
            if (cases[i].message)
                test_assert_contains(result, cases[i].message);
            else
                g_assert_cmpstr(result, ==, cases[i].output);
        }
    }
}
