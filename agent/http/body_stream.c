#include "agent/http/body_stream.h"

gssize body_stream_send(const GString *text, size_t *sent, char *buffer, size_t size)
{
    size_t length = MIN(size, text->len - *sent);
    memcpy(buffer, text->str + *sent, length);
    *sent += length;
    return length ? (gssize)length : -1;
}

void chunk_set(Chunk *passage, const char *text)
{
    chunk_clear(passage);
    passage->text = g_ref_string_new_intern(text);
}

void chunk_clear(Chunk *passage)
{
    g_clear_pointer(&passage->text, g_ref_string_release);
    passage->sent = 0;
}

gboolean chunk_is_sent(const Chunk *passage)
{
    return !passage->text;
}

gssize chunk_send(Chunk *passage, char *buffer, size_t size)
{
    if (chunk_is_sent(passage))
        return -1;
    GString text = { passage->text, g_ref_string_length(passage->text) };
    gssize length = body_stream_send(&text, &passage->sent, buffer, size);
    if (passage->sent == text.len)
        chunk_clear(passage);
    return length;
}
