#pragma once

#include "agent/access.h"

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
} Seat;

unsigned crowd_most_connections(void);

/* All refusals are ERROR_TOO_MANY. */
Seat *crowd_seat(Crowd *crowd, Access access, GError **error);
void seat_free(Seat *seat);

/* What these take is held until seat_end_request. */
gboolean seat_take_stream(Seat *seat, GError **error);
gboolean seat_take_bytes(Seat *seat, size_t more, GError **error);
void seat_end_request(Seat *seat);
