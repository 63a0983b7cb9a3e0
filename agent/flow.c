#include "agent/flow.h"

gssize flow_send(const GString *text, size_t *sent, char *buffer, size_t size)
{
    size_t length = MIN(size, text->len - *sent);
    memcpy(buffer, text->str + *sent, length);
    *sent += length;
    return length ? (gssize)length : -1;
}
