#include "agent/apiserver/client_limits.h"

#include "api/quantity.h"
#include "base/error.h"

enum {
    /* So that those who stall in the middle of a large body stop no usual request. */
    SMALL_BYTES = 64 * KIB,
};

static const struct {
    ClientUsage max;
    const char *whose;
} shares[] = {
    [ACCESS_NONE] = { { 16 }, "users who may not use it" },
    [ACCESS_VIEW] = { { 256, 192, 24 * MIB }, "the group " VIEWERS_GROUP },
    [ACCESS_WRITE] = { { 512, 384, 24 * MIB }, "root and the group " WRITERS_GROUP },
};

unsigned client_limits_max_connections(void)
{
    unsigned max = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++)
        max += shares[i].max.connections;
    return max;
}

ClientQuota *client_limits_admit(ClientLimits *crowd, Access access, GError **error)
{
    ClientUsage *used = &crowd->used[access];
    if (used->connections >= shares[access].max.connections) {
        fail(error, ERROR_TOO_MANY,
             "the agent has %u connections of %s, and takes no more; close some, or try again",
             used->connections, shares[access].whose);
        return NULL;
    }
    used->connections++;
    ClientQuota *ticket = g_new(ClientQuota, 1);
    *ticket = (ClientQuota){ access, used };
    return ticket;
}

void client_quota_free(ClientQuota *ticket)
{
    client_quota_end_request(ticket);
    ticket->used->connections--;
    g_free(ticket);
}

gboolean client_quota_take_stream(ClientQuota *ticket, GError **error)
{
    if (ticket->used->streams >= shares[ticket->access].max.streams)
        return fail(error, ERROR_TOO_MANY,
                    "the agent serves %u watches and followed logs to %s, and takes no more; end "
                    "some, or watch a whole kind instead of each object",
                    ticket->used->streams, shares[ticket->access].whose);
    ticket->used->streams++;
    return ticket->streams = TRUE;
}

gboolean client_quota_take_bytes(ClientQuota *ticket, size_t more, GError **error)
{
    size_t max = shares[ticket->access].max.bytes;
    if (ticket->bytes + more > SMALL_BYTES && ticket->used->bytes > max)
        return fail(error, ERROR_TOO_MANY,
                    "other requests and answers of %s that are still under way take up %d MiB; "
                    "try again",
                    shares[ticket->access].whose, (int)(max / MIB));
    ticket->used->bytes += more;
    ticket->bytes += more;
    return TRUE;
}

void client_quota_end_request(ClientQuota *ticket)
{
    ticket->used->streams -= ticket->streams;
    ticket->used->bytes -= ticket->bytes;
    *ticket = (ClientQuota){ ticket->access, ticket->used };
}
