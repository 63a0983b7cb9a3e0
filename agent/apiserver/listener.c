#include "agent/apiserver/listener.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

#include "base/error.h"
#include "base/file.h"

static gboolean inherited;

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static gboolean clear_path(const struct sockaddr_un *address, GError **error)
{
    const char *path = address->sun_path;
    g_autofree char *dir = g_path_get_dirname(path);
    struct stat info;
    if (lstat(path, &info) != 0)
        return dir_create(dir, error);
    if (!S_ISSOCK(info.st_mode))
        return fail(error, ERROR_CONFLICT, "%s is not a socket; move it, or set another path",
                    path);
    g_auto(Descriptor) probe = new_socket();
    if (connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 || errno == EAGAIN)
        return fail(error, ERROR_CONFLICT,
                    "another agent already listens on %s; stop it, or set another socket", path);
    return unlink(path) == 0 || fail_errno(error, "cannot remove the old socket %s", path);
}

static int inherit(const char *path, GError **error)
{
    if (sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, path, 0) > 0)
        return g_unix_set_fd_nonblocking(SD_LISTEN_FDS_START, TRUE, error) ? SD_LISTEN_FDS_START
                                                                           : -1;
    fail(error, ERROR_INVALID,
         "systemd passed a socket other than %s; make [agent] socket and ListenStream in "
         "dvpnode.socket the same",
         path);
    return -1;
}

int listener_open(const char *path, GError **error)
{
    inherited = sd_listen_fds(TRUE) > 0;
    if (inherited)
        return inherit(path, error);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        fail(error, ERROR_INVALID,
             "the socket's path %s is longer than %zu bytes; set a shorter one", path,
             sizeof address.sun_path - 1);
        return -1;
    }
    if (!clear_path(&address, error))
        return -1;
    g_auto(Descriptor) fd = new_socket();
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(path, 0666) != 0 || listen(fd, SOMAXCONN) != 0) {
        fail_errno(error, "cannot listen on %s", path);
        return -1;
    }
    return g_steal_fd(&fd);
}

void listener_remove(const char *path)
{
    if (!inherited)
        unlink(path);
}
