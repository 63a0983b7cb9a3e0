#include <errno.h>
#include <fcntl.h>

#include "agent/call.h"
#include "base/error.h"
#include "base/file.h"
#include "vm/plan.h"

enum {
    MOST_LOG_BYTES = 2 * 1024 * 1024,
};

static gboolean append_tail(GByteArray *log, const char *path, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return errno == ENOENT || fail_errno(error, "cannot read %s", path);
    g_autofree guint8 *bytes = g_malloc(MOST_LOG_BYTES);
    ssize_t length =
        pread(fd, bytes, MOST_LOG_BYTES, MAX(lseek(fd, 0, SEEK_END) - MOST_LOG_BYTES, 0));
    if (length < 0)
        return fail_errno(error, "cannot read %s", path);
    g_byte_array_append(log, bytes, (guint)length);
    return TRUE;
}

gboolean call_get_log(Call *call, GError **error)
{
    json_t *vm = call_find_object(call, error);
    if (!vm)
        return FALSE;
    g_autofree char *folder = config_machine_folder(call->agent->config, object_uid(vm));
    g_autofree char *path = plan_serial_log_path(folder);
    /* virtlogd may have just moved the log's earlier part aside. */
    g_autofree char *earlier = g_strconcat(path, ".0", NULL);
    g_autoptr(GByteArray) log = g_byte_array_new();
    if (!append_tail(log, earlier, error) || !append_tail(log, path, error))
        return FALSE;
    call->response->content_type = "text/plain";
    call->response->bytes = g_byte_array_free_to_bytes(g_steal_pointer(&log));
    return TRUE;
}
