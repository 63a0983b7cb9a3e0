#include "cluster/join.h"

#include <signal.h>
#include <sys/signalfd.h>

#include "base/file.h"
#include "cluster/leader/leader.h"
#include "cluster/node/controller.h"

enum {
    /* The leader starts no write during the last heartbeat of its Lease, and pending writes time
     * out a quarter of a heartbeat before another host may acquire the Lease. */
    LEADER_LEASE_HEARTBEATS = 3,
    LEADING_HEARTBEATS = 2,
    MARGINS_PER_HEARTBEAT = 4,
    RELEASE_TIMEOUT_MS = 2000,
};

typedef struct {
    Streams *streams;
    Remote *cluster; /* A separate Remote, so that the leader's calls are counted separately. */
    gint64 heartbeat_ms;
    SyncQueue *queue;
    Lease lease;
    Leader *leader;
    unsigned term; /* The Lease's term when the leader was created. */
} Election;

static void update_write_deadlines(const Election *election)
{
    gint64 renewed_us = election->lease.renewed_us;
    gint64 heartbeat_us = election->heartbeat_ms * G_TIME_SPAN_MILLISECOND;
    election->cluster->writes_until_us =
        renewed_us ? renewed_us + LEADING_HEARTBEATS * heartbeat_us : 0;
    election->cluster->writes_end_us =
        renewed_us + LEADER_LEASE_HEARTBEATS * heartbeat_us - heartbeat_us / MARGINS_PER_HEARTBEAT;
}

static gboolean sync_election(gpointer owner, const char *key, GError **error)
{
    Election *election = owner;
    sync_queue_add(election->queue, sync_election, key, election->heartbeat_ms);
    gboolean succeeded = lease_acquire_or_renew(&election->lease, error);
    update_write_deadlines(election);
    if (!succeeded)
        return FALSE;
    gboolean is_leader = election->lease.renewed_us != 0;
    if (is_leader != (election->leader != NULL))
        g_message(is_leader ? "this host leads" : "another host leads");
    /* Another host may have led between two terms, so each term lists everything again. */
    if (!is_leader || election->term != election->lease.term)
        g_clear_pointer(&election->leader, leader_free);
    if (is_leader && !election->leader)
        election->leader = leader_new(election->streams, election->cluster, election->heartbeat_ms);
    election->term = election->lease.term;
    return TRUE;
}

static int open_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

static gboolean should_exit(int signals, const NodeController *controller, const Election *election)
{
    struct signalfd_siginfo signal;
    if (read(signals, &signal, sizeof signal) != sizeof signal)
        return FALSE;
    g_message("so far: %u requests and %u events for this host, %u and %u for leading",
              controller->cluster->calls, controller->cluster->events,
              election->cluster->calls + election->lease.remote->calls, election->cluster->events);
    return signal.ssi_signo != SIGUSR1;
}

/* Steps each queue once, so that a backlog in one does not starve the others. */
static gint64 step_queues(const NodeController *controller, const Election *election)
{
    gint64 election_us = sync_queue_step(election->queue);
    gint64 node_us = sync_queue_step(controller->node_queue);
    gint64 host_us = sync_queue_step(controller->queue);
    gint64 leader_us = election->leader ? sync_queue_step(election->leader->queue) : G_MAXINT64;
    return MIN(MIN(election_us, node_us), MIN(host_us, leader_us));
}

void join_run(const JoinSettings *settings)
{
    g_auto(Descriptor) signals = open_signals();
    gint64 heartbeat_ms = (gint64)settings->heartbeat_s * 1000;
    g_autoptr(Streams) streams = streams_new();
    g_autoptr(Remote) agent = remote_new(settings->agent), cluster = remote_new(settings->cluster);
    g_autoptr(Remote) leader_remote = remote_new(settings->cluster),
                      lease_remote = remote_new(settings->cluster);
    leader_remote->is_leased = TRUE;
    NodeController *controller = node_controller_new(streams, cluster, agent, heartbeat_ms);

    g_autofree char *uuid = g_uuid_string_random();
    g_autofree char *identity = g_strconcat(g_get_host_name(), "_", uuid, NULL);
    Election election = { streams,
                          leader_remote,
                          heartbeat_ms,
                          sync_queue_new(&election, NULL),
                          { lease_remote, SYSTEM_NAMESPACE, LEADER_LEASE, identity,
                            LEADER_LEASE_HEARTBEATS * settings->heartbeat_s } };
    if (settings->may_lead)
        sync_queue_add(election.queue, sync_election, "", 0);

    while (!should_exit(signals, controller, &election))
        streams_dispatch(streams, signals, step_queues(controller, &election));

    client_set_timeout(lease_remote->client, RELEASE_TIMEOUT_MS);
    lease_release(&election.lease);
    lease_clear(&election.lease);
    g_clear_pointer(&election.leader, leader_free);
    sync_queue_free(election.queue);
    node_controller_free(controller);
}
