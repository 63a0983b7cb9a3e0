/* The protocol of a serial console after the HTTP upgrade. The client sends the guest's input as
 * raw bytes. The agent sends frames: a type byte, a 16-bit big-endian length, and the payload. */
#pragma once

#include <glib.h>

#define CONSOLE_PROTOCOL "dvpnode-console"

typedef enum {
    FRAME_ATTACHED = 'a',
    FRAME_OUTPUT = 'o',
    FRAME_SKIPPED = 's', /* Output is being dropped because the client reads too slowly. */
    FRAME_END = 'e',     /* Carries a Status with the reason. Its code is 410 if the VM stopped. */
} FrameType;

void frame_append(GByteArray *queue, FrameType type, const void *bytes, guint16 length);

/* Removes the first frame from `queue` and returns its payload, or NULL if it is incomplete. */
GBytes *frame_take(GByteArray *queue, FrameType *type);
