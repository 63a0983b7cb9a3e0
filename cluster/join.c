#include "cluster/join.h"

#include <signal.h>
#include <sys/signalfd.h>

#include "base/file.h"
#include "cluster/bridge.h"
#include "cluster/leader.h"

enum {
    /* The leader stops a heartbeat before another may take over. */
    LEADER_LEASE_HEARTBEATS = 3,
    LEADING_HEARTBEATS = 2,
    PARTING_TIMEOUT_MS = 2000,
};

typedef struct {
    Streams *streams;
    Remote *cluster; /* Its own, so that the leader's calls are counted apart. */
    gint64 heartbeat_ms;
    Worklist *work;
    Lease lease;
    Leader *leader;
} Election;

static gboolean stand(gpointer owner, const char *key, GError **error)
{
    Election *election = owner;
    worklist_add(election->work, stand, key, election->heartbeat_ms);
    if (!lease_try(&election->lease, error))
        return FALSE;
    gint64 renewed_us = election->lease.renewed_us;
    if (!renewed_us != !election->leader)
        g_message(renewed_us ? "this host leads" : "another host leads");
    if (!renewed_us) {
        g_clear_pointer(&election->leader, leader_free);
        return TRUE;
    }
    if (!election->leader)
        election->leader = leader_new(election->streams, election->cluster, election->heartbeat_ms);
    election->leader->valid_until_us =
        renewed_us + LEADING_HEARTBEATS * election->heartbeat_ms * G_TIME_SPAN_MILLISECOND;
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

static gboolean is_told_to_end(int signals, const Bridge *bridge, const Election *election)
{
    struct signalfd_siginfo signal;
    if (read(signals, &signal, sizeof signal) != sizeof signal)
        return FALSE;
    g_message("so far: %u requests and %u events for this host, %u and %u for leading",
              bridge->cluster->calls, bridge->cluster->events, election->cluster->calls,
              election->cluster->events);
    return signal.ssi_signo != SIGUSR1;
}

/* The lists take turns, so that a backlog in one holds up no other. */
static gint64 work(const Bridge *bridge, const Election *election)
{
    gint64 of_election = worklist_step(election->work);
    gint64 of_pulse = worklist_step(bridge->pulse);
    gint64 of_host = worklist_step(bridge->work);
    gint64 of_leader = election->leader ? worklist_step(election->leader->work) : G_MAXINT64;
    return MIN(MIN(of_election, of_pulse), MIN(of_host, of_leader));
}

void join_run(const JoinSettings *settings)
{
    g_auto(Descriptor) signals = open_signals();
    gint64 heartbeat_ms = (gint64)settings->heartbeat_s * 1000;
    g_autoptr(Streams) streams = streams_new();
    g_autoptr(Remote) agent = remote_new(settings->agent), cluster = remote_new(settings->cluster);
    g_autoptr(Remote) leading = remote_new(settings->cluster);
    Bridge *bridge = bridge_new(streams, cluster, agent, heartbeat_ms);

    g_autofree char *uuid = g_uuid_string_random();
    g_autofree char *identity = g_strconcat(g_get_host_name(), "_", uuid, NULL);
    Election election = { streams,
                          leading,
                          heartbeat_ms,
                          worklist_new(&election, NULL),
                          { leading, SYSTEM_NAMESPACE, LEADER_LEASE, identity,
                            LEADER_LEASE_HEARTBEATS * settings->heartbeat_s } };
    if (settings->may_lead)
        worklist_add(election.work, stand, "", 0);

    while (!is_told_to_end(signals, bridge, &election))
        streams_serve(streams, signals, work(bridge, &election));

    client_set_timeout(leading->client, PARTING_TIMEOUT_MS);
    lease_give_up(&election.lease);
    lease_clear(&election.lease);
    g_clear_pointer(&election.leader, leader_free);
    worklist_free(election.work);
    bridge_free(bridge);
}
