/* Limits the connections, streams and buffered bytes of the socket's clients. Each access level has
 * its own limits, so that clients at one level cannot lock out those at another. */
#pragma once

#include "agent/apiserver/access.h"

typedef struct {
    unsigned connections;
    unsigned streams;
    size_t bytes;
} ClientUsage;

typedef struct {
    ClientUsage used[ACCESS_WRITE + 1];
} ClientLimits;

/* One connection's part of its access level's usage. */
typedef struct {
    Access access;
    ClientUsage *used;
    gboolean has_stream;
    size_t bytes;
} ClientQuota;

unsigned client_limits_max_connections(void);

/* This function and client_quota_take_* fail with ERROR_TOO_MANY at a limit. */
ClientQuota *client_limits_admit(ClientLimits *limits, Access access, GError **error);
void client_quota_free(ClientQuota *quota);

/* The stream or bytes stay reserved until client_quota_end_request. */
gboolean client_quota_take_stream(ClientQuota *quota, GError **error);
gboolean client_quota_take_bytes(ClientQuota *quota, size_t bytes, GError **error);
void client_quota_end_request(ClientQuota *quota);
