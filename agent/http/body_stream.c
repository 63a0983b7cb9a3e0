#include "agent/http/body_stream.h"

gssize body_stream_send(const GString *text, size_t *sent, char *buffer, size_t size)
{
    size_t length = MIN(size, text->len - *sent);
    memcpy(buffer, text->str + *sent, length);
    *sent += length;
    return length ? (gssize)length : -1;
}

void chunk_set(Chunk *chunk, const char *text)
{
    chunk_clear(chunk);
    chunk->text = g_ref_string_new_intern(text);
}

void chunk_clear(Chunk *chunk)
{
    g_clear_pointer(&chunk->text, g_ref_string_release);
    chunk->sent = 0;
}

gboolean chunk_is_sent(const Chunk *chunk)
{
    return !chunk->text;
}

gssize chunk_send(Chunk *chunk, char *buffer, size_t size)
{
    if (chunk_is_sent(chunk))
        return -1;
    GString text = { chunk->text, g_ref_string_length(chunk->text) };
    gssize length = body_stream_send(&text, &chunk->sent, buffer, size);
    if (chunk->sent == text.len)
        chunk_clear(chunk);
    return length;
}
