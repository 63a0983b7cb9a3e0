#include "cluster/join.h"

#include <signal.h>
#include <sys/signalfd.h>

#include "base/file.h"
#include "cluster/leader/leader.h"
#include "cluster/node/controller.h"

enum {
    /* The leader begins no write in its Lease's last heartbeat, and gives up those under way a
     * quarter of a heartbeat before another may take over. */
    LEADER_LEASE_HEARTBEATS = 3,
    LEADING_HEARTBEATS = 2,
    MARGINS_PER_HEARTBEAT = 4,
    PARTING_TIMEOUT_MS = 2000,
};

typedef struct {
    Streams *streams;
    Remote *cluster; /* Its own, so that the leader's calls are counted apart. */
    gint64 heartbeat_ms;
    SyncQueue *work;
    Lease lease;
    Leader *leader;
    unsigned term; /* The Lease's, when the leader was made. */
} Election;

static void allow_writes(const Election *election)
{
    gint64 renewed_us = election->lease.renewed_us;
    gint64 heartbeat_us = election->heartbeat_ms * G_TIME_SPAN_MILLISECOND;
    election->cluster->writes_until_us =
        renewed_us ? renewed_us + LEADING_HEARTBEATS * heartbeat_us : 0;
    election->cluster->writes_end_us =
        renewed_us + LEADER_LEASE_HEARTBEATS * heartbeat_us - heartbeat_us / MARGINS_PER_HEARTBEAT;
}

static gboolean stand(gpointer owner, const char *key, GError **error)
{
    Election *election = owner;
    sync_queue_add(election->work, stand, key, election->heartbeat_ms);
    gboolean is_answered = lease_try(&election->lease, error);
    allow_writes(election);
    if (!is_answered)
        return FALSE;
    gboolean leads = election->lease.renewed_us != 0;
    if (leads != (election->leader != NULL))
        g_message(leads ? "this host leads" : "another host leads");
    /* Another may have led between two terms, so a new one lists everything again. */
    if (!leads || election->term != election->lease.term)
        g_clear_pointer(&election->leader, leader_free);
    if (leads && !election->leader)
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

static gboolean is_told_to_end(int signals, const NodeController *controller,
                               const Election *election)
{
    struct signalfd_siginfo signal;
    if (read(signals, &signal, sizeof signal) != sizeof signal)
        return FALSE;
    g_message("so far: %u requests and %u events for this host, %u and %u for leading",
              controller->cluster->calls, controller->cluster->events,
              election->cluster->calls + election->lease.remote->calls, election->cluster->events);
    return signal.ssi_signo != SIGUSR1;
}

/* The lists take turns, so that a backlog in one holds up no other. */
static gint64 work(const NodeController *controller, const Election *election)
{
    gint64 of_election = sync_queue_step(election->work);
    gint64 of_pulse = sync_queue_step(controller->pulse);
    gint64 of_host = sync_queue_step(controller->work);
    gint64 of_leader = election->leader ? sync_queue_step(election->leader->work) : G_MAXINT64;
    return MIN(MIN(of_election, of_pulse), MIN(of_host, of_leader));
}

void join_run(const JoinSettings *settings)
{
    g_auto(Descriptor) signals = open_signals();
    gint64 heartbeat_ms = (gint64)settings->heartbeat_s * 1000;
    g_autoptr(Streams) streams = streams_new();
    g_autoptr(Remote) agent = remote_new(settings->agent), cluster = remote_new(settings->cluster);
    g_autoptr(Remote) leading = remote_new(settings->cluster),
                      electing = remote_new(settings->cluster);
    leading->is_leased = TRUE;
    NodeController *controller = node_controller_new(streams, cluster, agent, heartbeat_ms);

    g_autofree char *uuid = g_uuid_string_random();
    g_autofree char *identity = g_strconcat(g_get_host_name(), "_", uuid, NULL);
    Election election = { streams,
                          leading,
                          heartbeat_ms,
                          sync_queue_new(&election, NULL),
                          { electing, SYSTEM_NAMESPACE, LEADER_LEASE, identity,
                            LEADER_LEASE_HEARTBEATS * settings->heartbeat_s } };
    if (settings->may_lead)
        sync_queue_add(election.work, stand, "", 0);

    while (!is_told_to_end(signals, controller, &election))
        streams_serve(streams, signals, work(controller, &election));

    client_set_timeout(electing->client, PARTING_TIMEOUT_MS);
    lease_resign(&election.lease);
    lease_clear(&election.lease);
    g_clear_pointer(&election.leader, leader_free);
    sync_queue_free(election.work);
    node_controller_free(controller);
}
