#pragma once

#include "agent/apiserver/access.h"

/* What the socket's clients have at once. Each kind of access has a share of its own, so that
 * nobody can shut out those with other rights. */
typedef struct {
    unsigned connections;
    unsigned streams;
    size_t bytes;
} Share;

typedef struct {
    Share used[ACCESS_WRITE + 1];
} Crowd;

/* One connection's part of its share. */
typedef struct {
    Access access;
    Share *used;
    gboolean streams;
    size_t bytes;
} Ticket;

unsigned crowd_most_connections(void);

/* All refusals are ERROR_TOO_MANY. */
Ticket *crowd_admit(Crowd *crowd, Access access, GError **error);
void ticket_free(Ticket *ticket);

/* What these take is held until ticket_end_request. */
gboolean ticket_take_stream(Ticket *ticket, GError **error);
gboolean ticket_take_bytes(Ticket *ticket, size_t more, GError **error);
void ticket_end_request(Ticket *ticket);
