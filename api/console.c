#include "api/console.h"

enum {
    HEADER_BYTES = 3,
};

void frame_append(GByteArray *queue, FrameType type, const void *bytes, guint16 length)
{
    const guint8 header[HEADER_BYTES] = { (guint8)type, (guint8)(length >> 8), (guint8)length };
    g_byte_array_append(g_byte_array_append(queue, header, HEADER_BYTES), bytes, length);
}

GBytes *frame_take(GByteArray *queue, FrameType *type)
{
    if (queue->len < HEADER_BYTES)
        return NULL;
    guint length = (guint)queue->data[1] << 8 | queue->data[2];
    if (queue->len < HEADER_BYTES + length)
        return NULL;
    *type = queue->data[0];
    GBytes *bytes = g_bytes_new(queue->data + HEADER_BYTES, length);
    g_byte_array_remove_range(queue, 0, HEADER_BYTES + length);
    return bytes;
}
