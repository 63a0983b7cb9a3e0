#include "api/console.h"

enum {
    HEAD_BYTES = 3,
};

void frame_append(GByteArray *queue, FrameType type, const void *bytes, guint16 length)
{
    const guint8 head[HEAD_BYTES] = { (guint8)type, (guint8)(length >> 8), (guint8)length };
    g_byte_array_append(g_byte_array_append(queue, head, HEAD_BYTES), bytes, length);
}

GBytes *frame_take(GByteArray *queue, FrameType *type)
{
    if (queue->len < HEAD_BYTES)
        return NULL;
    guint length = (guint)queue->data[1] << 8 | queue->data[2];
    if (queue->len < HEAD_BYTES + length)
        return NULL;
    *type = queue->data[0];
    GBytes *bytes = g_bytes_new(queue->data + HEAD_BYTES, length);
    g_byte_array_remove_range(queue, 0, HEAD_BYTES + length);
    return bytes;
}
