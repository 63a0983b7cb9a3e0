#include "agent/http/body_stream.h"

gssize flow_send(const GString *text, size_t *sent, char *buffer, size_t size)
{
    size_t length = MIN(size, text->len - *sent);
    memcpy(buffer, text->str + *sent, length);
    *sent += length;
    return length ? (gssize)length : -1;
}

void passage_set(Passage *passage, const char *text)
{
    passage_clear(passage);
    passage->text = g_ref_string_new_intern(text);
}

void passage_clear(Passage *passage)
{
    g_clear_pointer(&passage->text, g_ref_string_release);
    passage->sent = 0;
}

gboolean passage_is_sent(const Passage *passage)
{
    return !passage->text;
}

gssize passage_send(Passage *passage, char *buffer, size_t size)
{
    if (passage_is_sent(passage))
        return -1;
    GString text = { passage->text, g_ref_string_length(passage->text) };
    gssize length = flow_send(&text, &passage->sent, buffer, size);
    if (passage->sent == text.len)
        passage_clear(passage);
    return length;
}
