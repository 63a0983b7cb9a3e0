#pragma once

#include "agent/apiserver/access.h"

/* What the socket's clients have at once. Each kind of access has a share of its own, so that
 * nobody can shut out those with other rights. */
typedef struct {
    unsigned connections;
    unsigned streams;
    size_t bytes;
} ClientUsage;

typedef struct {
    ClientUsage used[ACCESS_WRITE + 1];
} ClientLimits;

/* One connection's part of its share. */
typedef struct {
    Access access;
    ClientUsage *used;
    gboolean streams;
    size_t bytes;
} ClientQuota;

unsigned client_limits_max_connections(void);

/* All refusals are ERROR_TOO_MANY. */
ClientQuota *client_limits_admit(ClientLimits *crowd, Access access, GError **error);
void client_quota_free(ClientQuota *ticket);

/* What these take is held until client_quota_end_request. */
gboolean client_quota_take_stream(ClientQuota *ticket, GError **error);
gboolean client_quota_take_bytes(ClientQuota *ticket, size_t more, GError **error);
void client_quota_end_request(ClientQuota *ticket);
