#include "agent/apiserver/client_limits.h"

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

Ticket *crowd_admit(Crowd *crowd, Access access, GError **error)
{
    Share *used = &crowd->used[access];
    if (used->connections >= shares[access].most.connections) {
        fail(error, ERROR_TOO_MANY,
             "the agent has %u connections of %s, and takes no more; close some, or try again",
             used->connections, shares[access].whose);
        return NULL;
    }
    used->connections++;
    Ticket *ticket = g_new(Ticket, 1);
    *ticket = (Ticket){ access, used };
    return ticket;
}

void ticket_free(Ticket *ticket)
{
    ticket_end_request(ticket);
    ticket->used->connections--;
    g_free(ticket);
}

gboolean ticket_take_stream(Ticket *ticket, GError **error)
{
    if (ticket->used->streams >= shares[ticket->access].most.streams)
        return fail(error, ERROR_TOO_MANY,
                    "the agent serves %u watches and followed logs to %s, and takes no more; end "
                    "some, or watch a whole kind instead of each object",
                    ticket->used->streams, shares[ticket->access].whose);
    ticket->used->streams++;
    return ticket->streams = TRUE;
}

gboolean ticket_take_bytes(Ticket *ticket, size_t more, GError **error)
{
    size_t most = shares[ticket->access].most.bytes;
    if (ticket->bytes + more > SMALL_BYTES && ticket->used->bytes > most)
        return fail(error, ERROR_TOO_MANY,
                    "other requests and answers of %s that are still under way take up %d MiB; "
                    "try again",
                    shares[ticket->access].whose, (int)(most / MIB));
    ticket->used->bytes += more;
    ticket->bytes += more;
    return TRUE;
}

void ticket_end_request(Ticket *ticket)
{
    ticket->used->streams -= ticket->streams;
    ticket->used->bytes -= ticket->bytes;
    *ticket = (Ticket){ ticket->access, ticket->used };
}
