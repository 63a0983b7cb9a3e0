/* Derives a client's access level from its credentials on the Unix socket. */
#pragma once

#include <glib.h>

#define WRITERS_GROUP "dvpnode"
#define VIEWERS_GROUP "dvpnode-view"

typedef enum {
    ACCESS_NONE,
    ACCESS_VIEW, /* May read everything except Secrets, user data and credentials. */
    ACCESS_WRITE,
} Access;

/* Uses the credentials that the client had when it connected. */
Access access_of_peer(int socket);
