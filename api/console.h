#pragma once

#include <glib.h>

/* What crosses the socket once a request for a console has been upgraded. The client sends the
 * guest's input as it is. The agent sends frames: a type, a length of two bytes with the high one
 * first, and that many bytes. */

#define CONSOLE_PROTOCOL "dvpnode-console"

typedef enum {
    FRAME_ATTACHED = 'a',
    FRAME_OUTPUT = 'o',
    FRAME_SKIPPED = 's', /* The client reads too slowly, so output is left out from here on. */
    FRAME_END = 'e',     /* A Status that says why. Its code is 410 if the machine has stopped. */
} FrameType;

void frame_append(GByteArray *queue, FrameType type, const void *bytes, guint16 length);

/* Takes the first frame off the queue. NULL until all of it is there. */
GBytes *frame_take(GByteArray *queue, FrameType *type);
