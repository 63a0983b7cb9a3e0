#include "agent/crowd.h"

#include "api/quantity.h"
#include "base/error.h"

enum {
    /* So that those who stall in the middle of a large body stop no usual request. */
    SMALL_BYTES = 64 * KIB,
};

static const struct {
    Share most;
    const char *whose;
} shares[] = {
    [ACCESS_NONE] = { { 16 }, "users who may not use it" },
    [ACCESS_VIEW] = { { 256, 192, 24 * MIB }, "the group " VIEWERS_GROUP },
    [ACCESS_WRITE] = { { 512, 384, 24 * MIB }, "root and the group " WRITERS_GROUP },
};

unsigned crowd_most_connections(void)
{
    unsigned most = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++)
        most += shares[i].most.connections;
    return most;
}

Seat *crowd_seat(Crowd *crowd, Access access, GError **error)
{
    Share *used = &crowd->used[access];
    if (used->connections >= shares[access].most.connections) {
        fail(error, ERROR_TOO_MANY,
             "the agent has %u connections of %s, and takes no more; close some, or try again",
             used->connections, shares[access].whose);
        return NULL;
    }
    used->connections++;
    Seat *seat = g_new(Seat, 1);
    *seat = (Seat){ access, used };
    return seat;
}

void seat_free(Seat *seat)
{
    seat_end_request(seat);
    seat->used->connections--;
    g_free(seat);
}

gboolean seat_take_stream(Seat *seat, GError **error)
{
    if (seat->used->streams >= shares[seat->access].most.streams)
        return fail(error, ERROR_TOO_MANY,
                    "the agent serves %u watches and followed logs to %s, and takes no more; end "
                    "some, or watch a whole kind instead of each object",
                    seat->used->streams, shares[seat->access].whose);
    seat->used->streams++;
    return seat->streams = TRUE;
}

gboolean seat_take_bytes(Seat *seat, size_t more, GError **error)
{
    size_t most = shares[seat->access].most.bytes;
    if (seat->bytes + more > SMALL_BYTES && seat->used->bytes > most)
        return fail(error, ERROR_TOO_MANY,
                    "other requests and answers of %s that are still under way take up %d MiB; "
                    "try again",
                    shares[seat->access].whose, (int)(most / MIB));
    seat->used->bytes += more;
    seat->bytes += more;
    return TRUE;
}

void seat_end_request(Seat *seat)
{
    seat->used->streams -= seat->streams;
    seat->used->bytes -= seat->bytes;
    *seat = (Seat){ seat->access, seat->used };
}
