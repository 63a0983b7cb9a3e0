#pragma once

#include <glib.h>

#define WRITERS_GROUP "dvpnode"
#define VIEWERS_GROUP "dvpnode-view"

typedef enum {
    ACCESS_NONE,
    ACCESS_VIEW, /* Reads all but Secrets, user data and credentials. */
    ACCESS_WRITE,
} Access;

/* From the credentials that the peer had when it connected. */
Access access_of_peer(int socket);
