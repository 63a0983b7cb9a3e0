#include "agent/apiserver/access.h"

#include <grp.h>
#include <sys/socket.h>
#include <unistd.h>

static gboolean is_member(const char *name, const gid_t *groups, size_t count)
{
    const struct group *group = getgrnam(name);
    for (size_t i = 0; group && i < count; i++)
        if (groups[i] == group->gr_gid)
            return TRUE;
    return FALSE;
}

Access access_of_peer(int socket)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0)
        return ACCESS_NONE;
    if (peer.uid == 0 || peer.uid == geteuid())
        return ACCESS_WRITE;

    g_autofree gid_t *groups = g_new(gid_t, NGROUPS_MAX + 1);
    groups[0] = peer.gid;
    length = NGROUPS_MAX * sizeof *groups;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups + 1, &length) != 0)
        length = 0;
    size_t count = 1 + length / sizeof *groups;
    if (is_member(WRITERS_GROUP, groups, count))
        return ACCESS_WRITE;
    return is_member(VIEWERS_GROUP, groups, count) ? ACCESS_VIEW : ACCESS_NONE;
}
