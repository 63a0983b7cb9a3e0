#include "cluster/join.h"

#include <glib-unix.h>

#include "cluster/leader/leader.h"
#include "cluster/node/controller.h"

enum {
    /* The leader starts no write during the last heartbeat of its Lease, and pending writes time
     * out a quarter of a heartbeat before another host may acquire the Lease. */
    LEADER_LEASE_HEARTBEATS = 3,
    LEADING_HEARTBEATS = 2,
    MARGINS_PER_HEARTBEAT = 4,
};

typedef struct {
    Streams *streams;
    gint64 heartbeat_ms;
    NodeController *controller;
    Remote *leader_remote, *lease_remote;
    Lease *lease;
    Leader *leader;
    unsigned term; /* The Lease's term when the leader was created. */
    gboolean should_exit;
} Join;

/* A renewal counts at once, even in the middle of a sync, but never for an earlier term. */
static WriteDeadlines get_deadlines(gpointer data)
{
    const Join *join = data;
    LeaseState state = lease_state(join->lease);
    if (!state.renewed_us || state.term != join->term)
        return (WriteDeadlines){ 0 };
    gint64 heartbeat_us = join->heartbeat_ms * G_TIME_SPAN_MILLISECOND;
    return (WriteDeadlines){
        state.renewed_us + LEADING_HEARTBEATS * heartbeat_us,
        state.renewed_us + LEADER_LEASE_HEARTBEATS * heartbeat_us -
            heartbeat_us / MARGINS_PER_HEARTBEAT,
    };
}

static void lease_observed(gpointer data)
{
    Join *join = data;
    LeaseState state = lease_state(join->lease);
    gboolean is_leader = state.renewed_us != 0;
    if (is_leader != (join->leader != NULL))
        g_message(is_leader ? "this host leads" : "another host leads");
    /* Another host may have led between two terms, so each term lists everything again. */
    if (!is_leader || join->term != state.term)
        g_clear_pointer(&join->leader, leader_free);
    join->term = state.term;
    if (join->leader)
        queue_wake(join->leader->queue);
    else if (is_leader)
        join->leader = leader_new(join->streams, join->leader_remote, join->heartbeat_ms);
}

static gboolean log_counts(gpointer data)
{
    const Join *join = data;
    const NodeController *controller = join->controller;
    g_message("so far: %u requests and %u events for this host, %u and %u for leading",
              controller->cluster->calls + controller->lease_remote->calls,
              controller->cluster->events, join->leader_remote->calls + join->lease_remote->calls,
              join->leader_remote->events);
    return G_SOURCE_CONTINUE;
}

static gboolean request_exit(gpointer data)
{
    Join *join = data;
    join->should_exit = TRUE;
    return log_counts(join);
}

void join_run(const JoinSettings *settings)
{
    /* libcurl ignores SIGPIPE only during each of its calls, which does not work with threads. */
    (void)signal(SIGPIPE, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    g_autoptr(Streams) streams = streams_new();
    g_autoptr(Remote) agent = remote_new(settings->agent), cluster = remote_new(settings->cluster);
    g_autoptr(Remote) leader_remote = remote_new(settings->cluster),
                      lease_remote = remote_new(settings->cluster);
    gint64 heartbeat_ms = (gint64)settings->heartbeat_s * 1000;
    Join join = { streams, heartbeat_ms, node_controller_new(streams, cluster, agent, heartbeat_ms),
                  leader_remote, lease_remote };
    leader_remote->get_deadlines = get_deadlines;
    leader_remote->data = &join;
    g_unix_signal_add(SIGTERM, request_exit, &join);
    g_unix_signal_add(SIGINT, request_exit, &join);
    g_unix_signal_add(SIGUSR1, log_counts, &join);

    g_autofree char *uuid = g_uuid_string_random();
    g_autofree char *identity = g_strconcat(g_get_host_name(), "_", uuid, NULL);
    join.lease = lease_new((LeaseSettings){ lease_remote, SYSTEM_NAMESPACE, LEADER_LEASE, identity,
                                            LEADER_LEASE_HEARTBEATS * settings->heartbeat_s,
                                            heartbeat_ms, .is_released = TRUE,
                                            .observed = lease_observed, .data = &join });
    lease_set_active(join.lease, settings->may_lead, NULL);

    while (!join.should_exit)
        g_main_context_iteration(NULL, TRUE);

    g_clear_pointer(&join.leader, leader_free);
    /* The two Leases finish their last attempts at the same time. */
    lease_set_active(join.lease, FALSE, NULL);
    node_controller_free(join.controller);
    lease_free(join.lease);
}
