#include "agent/apiserver/client_limits.h"

#include "api/quantity.h"
#include "base/error.h"

enum {
    /* Requests up to this size are always allowed, so stalled large bodies cannot block them. */
    MAX_EXEMPT_BYTES = 64 * KIB,
};

static const struct {
    ClientUsage max;
    const char *description;
} levels[] = {
    [ACCESS_NONE] = { { 16 }, "users who may not use it" },
    [ACCESS_VIEW] = { { 256, 192, 24 * MIB }, "the group " VIEWERS_GROUP },
    [ACCESS_WRITE] = { { 512, 384, 24 * MIB }, "root and the group " WRITERS_GROUP },
};

unsigned client_limits_max_connections(void)
{
    unsigned max = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
        max += levels[i].max.connections;
    return max;
}

ClientQuota *client_limits_admit(ClientLimits *limits, Access access, GError **error)
{
    ClientUsage *used = &limits->used[access];
    if (used->connections >= levels[access].max.connections) {
        fail(error, ERROR_TOO_MANY,
             "the agent has %u connections of %s, and takes no more; close some, or try again",
             used->connections, levels[access].description);
        return NULL;
    }
    used->connections++;
    ClientQuota *quota = g_new(ClientQuota, 1);
    *quota = (ClientQuota){ access, used };
    return quota;
}

void client_quota_free(ClientQuota *quota)
{
    client_quota_end_request(quota);
    quota->used->connections--;
    g_free(quota);
}

gboolean client_quota_take_stream(ClientQuota *quota, GError **error)
{
    if (quota->used->streams >= levels[quota->access].max.streams)
        return fail(error, ERROR_TOO_MANY,
                    "the agent serves %u watches and followed logs to %s, and takes no more; end "
                    "some, or watch a whole kind instead of each object",
                    quota->used->streams, levels[quota->access].description);
    quota->used->streams++;
    return quota->has_stream = TRUE;
}

gboolean client_quota_take_bytes(ClientQuota *quota, size_t bytes, GError **error)
{
    size_t max = levels[quota->access].max.bytes;
    if (quota->bytes + bytes > MAX_EXEMPT_BYTES && quota->used->bytes > max)
        return fail(error, ERROR_TOO_MANY,
                    "other requests and responses of %s that are still under way take up %d MiB; "
                    "try again",
                    levels[quota->access].description, (int)(max / MIB));
    quota->used->bytes += bytes;
    quota->bytes += bytes;
    return TRUE;
}

void client_quota_end_request(ClientQuota *quota)
{
    quota->used->streams -= quota->has_stream;
    quota->used->bytes -= quota->bytes;
    *quota = (ClientQuota){ quota->access, quota->used };
}
