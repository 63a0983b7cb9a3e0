#include "disks/codecs.h"

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "api/quantity.h"

/* A window of 128 MiB, which matches zstd's default limit, plus the decoder's tables. */
#define MAX_XZ_BYTES (130 * MIB)

static void advance(CodecBuffers *buffers, size_t in_left, size_t out_left)
{
    *buffers = (CodecBuffers){ buffers->in + buffers->in_left - in_left, in_left,
                               buffers->out + buffers->out_left - out_left, out_left };
}

static void require_memory(gboolean allocated)
{
    if (!allocated)
        g_error("no memory for a decompressor");
}

static gpointer gzip_open(void)
{
    z_stream *stream = g_new0(z_stream, 1);
    require_memory(inflateInit2(stream, 16 + MAX_WBITS) == Z_OK);
    return stream;
}

static CodecResult gzip_step(gpointer state, CodecBuffers *buffers)
{
    z_stream *stream = state;
    stream->next_in = (Bytef *)buffers->in;
    stream->avail_in = (uInt)buffers->in_left;
    stream->next_out = buffers->out;
    stream->avail_out = (uInt)buffers->out_left;
    int result = inflate(stream, Z_NO_FLUSH);
    advance(buffers, stream->avail_in, stream->avail_out);
    return result == Z_STREAM_END                    ? CODEC_END
           : result == Z_OK || result == Z_BUF_ERROR ? CODEC_MORE
                                                     : CODEC_CORRUPT;
}

static void gzip_close(gpointer state)
{
    inflateEnd(state);
    g_free(state);
}

static gpointer xz_open(void)
{
    lzma_stream *stream = g_new0(lzma_stream, 1);
    require_memory(lzma_stream_decoder(stream, MAX_XZ_BYTES, 0) == LZMA_OK);
    return stream;
}

static CodecResult xz_step(gpointer state, CodecBuffers *buffers)
{
    lzma_stream *stream = state;
    stream->next_in = buffers->in;
    stream->avail_in = buffers->in_left;
    stream->next_out = buffers->out;
    stream->avail_out = buffers->out_left;
    lzma_ret result = lzma_code(stream, LZMA_RUN);
    advance(buffers, stream->avail_in, stream->avail_out);
    return result == LZMA_STREAM_END                       ? CODEC_END
           : result == LZMA_OK || result == LZMA_BUF_ERROR ? CODEC_MORE
           : result == LZMA_OPTIONS_ERROR                  ? CODEC_UNSUPPORTED
           : result == LZMA_MEMLIMIT_ERROR                 ? CODEC_MEMORY_LIMIT
                                                           : CODEC_CORRUPT;
}

static void xz_close(gpointer state)
{
    lzma_end(state);
    g_free(state);
}

static gpointer zstd_open(void)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    require_memory(context != NULL);
    return context;
}

static CodecResult zstd_step(gpointer state, CodecBuffers *buffers)
{
    ZSTD_inBuffer in = { buffers->in, buffers->in_left };
    ZSTD_outBuffer out = { buffers->out, buffers->out_left };
    size_t result = ZSTD_decompressStream(state, &out, &in);
    advance(buffers, in.size - in.pos, out.size - out.pos);
    if (!ZSTD_isError(result))
        return result ? CODEC_MORE : CODEC_END;
    ZSTD_ErrorCode code = ZSTD_getErrorCode(result);
    return code == ZSTD_error_frameParameter_windowTooLarge ? CODEC_MEMORY_LIMIT
           : code == ZSTD_error_dictionary_wrong            ? CODEC_UNSUPPORTED
                                                            : CODEC_CORRUPT;
}

static void zstd_close(gpointer state)
{
    ZSTD_freeDCtx(state);
}

static gpointer bzip2_open(void)
{
    bz_stream *stream = g_new0(bz_stream, 1);
    require_memory(BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK);
    return stream;
}

static CodecResult bzip2_step(gpointer state, CodecBuffers *buffers)
{
    bz_stream *stream = state;
    stream->next_in = (char *)buffers->in;
    stream->avail_in = (unsigned)buffers->in_left;
    stream->next_out = (char *)buffers->out;
    stream->avail_out = (unsigned)buffers->out_left;
    int result = BZ2_bzDecompress(stream);
    advance(buffers, stream->avail_in, stream->avail_out);
    return result == BZ_STREAM_END ? CODEC_END : result == BZ_OK ? CODEC_MORE : CODEC_CORRUPT;
}

static void bzip2_close(gpointer state)
{
    BZ2_bzDecompressEnd(state);
    g_free(state);
}

static const Codec gzip = { "gzip", "\x1f\x8b\x08", TRAILER_ANY, gzip_open, gzip_step, gzip_close };
static const Codec xz = { "xz", "\xfd\x37zXZ", TRAILER_PADDING, xz_open, xz_step, xz_close };
static const Codec zstd = { "zstd",    "\x28\xb5\x2f\xfd", TRAILER_NONE,
                            zstd_open, zstd_step,          zstd_close };
static const Codec bzip2 = { "bzip2", "BZh", TRAILER_ANY, bzip2_open, bzip2_step, bzip2_close };

static gboolean has_text(const guint8 *head, size_t length, size_t offset, const char *text)
{
    return offset + strlen(text) <= length && memcmp(head + offset, text, strlen(text)) == 0;
}

const Codec *codec_detect(const guint8 *head, size_t length)
{
    /* pzstd output starts with a skippable frame, which has one of 16 magic numbers. */
    if (has_text(head, length, 0, zstd.magic) ||
        (has_text(head, length, 1, "\x2a\x4d\x18") && (head[0] & 0xf0) == 0x50))
        return &zstd;
    /* "BZh" could start a file name in a tar, so a block or end-of-stream magic must follow. */
    if (has_text(head, length, 0, bzip2.magic) &&
        (has_text(head, length, 4, "1AY&SY") || has_text(head, length, 4, "\x17rE8P\x90")))
        return &bzip2;
    return has_text(head, length, 0, gzip.magic) ? &gzip
           : has_text(head, length, 0, xz.magic) ? &xz
                                                 : NULL;
}
