#include <errno.h>
#include <fcntl.h>

#include "agent/call.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "vm/plan.h"

enum {
    MOST_LOG_BYTES = 2 * 1024 * 1024,
};

static gboolean is_set(const Call *call, const char *name)
{
    return text_index((const char *[]){ "true", "True", "1", NULL }, call_parameter(call, name)) >=
           0;
}

static gboolean read_number(const Call *call, const char *name, gint64 most, gint64 *number,
                            GError **error)
{
    const char *text = call_parameter(call, name);
    return !text || g_ascii_string_to_signed(text, 10, 0, most, number, NULL) ||
           fail(error, ERROR_BAD_REQUEST, "%s must be a whole number from 0 to %" G_GINT64_FORMAT,
                name, most);
}

gboolean call_get(Call *call, GError **error)
{
    if (is_set(call, "watch"))
        return fail(error, ERROR_BAD_REQUEST,
                    "to watch one object, watch its kind with fieldSelector=metadata.name=NAME");
    json_t *object = call_find_object(call, error);
    call->response->json = object ? scope_present(&call->scope, object) : NULL;
    return object != NULL;
}

static gboolean start_watch(Call *call, GError **error)
{
    gint64 since = 0;
    gboolean sends_all = is_set(call, "sendInitialEvents");
    if (!read_number(call, "resourceVersion", G_MAXINT64, &since, error) ||
        !read_number(call, "timeoutSeconds", G_MAXINT32, &call->response->timeout_s, error))
        return FALSE;
    if (sends_all)
        since = 0;
    else if (!since && call_parameter(call, "sendInitialEvents"))
        since = store_revision(call->agent->store);
    call->response->watch = watch_new(call->agent, &call->scope, since, sends_all, error);
    return call->response->watch != NULL;
}

gboolean call_list(Call *call, GError **error)
{
    Scope *scope = &call->scope;
    scope->selector = selector_parse(scope->kind, call_parameter(call, "labelSelector"),
                                     call_parameter(call, "fieldSelector"), error);
    if (!scope->selector)
        return FALSE;
    if (is_set(call, "watch"))
        return start_watch(call, error);

    const Store *store = call->agent->store;
    g_autofree char *api_version = kind_api_version(scope->kind, scope->version);
    call->response->json = json_pack("{s:s, s:s+, s:{s:o}, s:o}", "apiVersion", api_version, "kind",
                                     scope->kind->name, "List", "metadata", "resourceVersion",
                                     json_sprintf("%" G_GINT64_FORMAT, store_revision(store)),
                                     "items", scope_list(scope, store));
    return TRUE;
}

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
    call->response->bytes = g_byte_array_free_to_bytes(g_steal_pointer(&log));
    return TRUE;
}
