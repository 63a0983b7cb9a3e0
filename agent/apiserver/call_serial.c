/* Handles requests for a VM's serial log and serial console. */
#include "agent/apiserver/call.h"
#include "agent/apiserver/serial_log.h"
#include "api/console.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "model/userdata.h"
#include "vm/plan.h"

enum {
    MONITOR_INTERVAL_MS = 50,
};

typedef struct {
    const ApiBackend *backend;
    Vm *vm;
    SerialLog *log;
    GFileMonitor *monitor; /* NULL unless the log is followed. */
    gboolean is_redacted;
    gboolean ended;
} LogStream;

static void on_log_changed(Timer *pump)
{
    timer_set(pump, 0);
}

static GFileMonitor *monitor_dir(LogStream *stream, const char *path)
{
    g_autoptr(GFile) dir = g_file_new_for_path(path);
    GFileMonitor *monitor = g_file_monitor_directory(dir, G_FILE_MONITOR_NONE, NULL, NULL);
    g_file_monitor_set_rate_limit(monitor, MONITOR_INTERVAL_MS);
    g_signal_connect_swapped(monitor, "changed", G_CALLBACK(on_log_changed), stream->backend->pump);
    return monitor;
}

/* cloud-init prints user data and its output to the serial port, in more forms than a filter could
 * recognize. The log spans all runs, so user data that has since been removed counts too. */
static gboolean log_may_hold_user_data(const Vm *vm)
{
    return vm && (typed_is_set(&vm->spec.provisioning) || vm->status.run.settings.provisioning ||
                  vm->status.last_stop.settings.provisioning ||
                  userdata_is_new(NULL, vm->status.first_user_data_digest));
}

static const Vm *find_machine(const LogStream *stream)
{
    return as_vm(store_find(stream->backend->runtime->store, KIND_VM, object_namespace(stream->vm),
                            object_name(stream->vm)));
}

static gboolean is_finished(const LogStream *stream)
{
    return !stream->monitor ||
           !text_equal(object_uid(find_machine(stream)), object_uid(stream->vm));
}

static gboolean log_stream_is_ready(gpointer data)
{
    LogStream *stream = data;
    return stream->ended || serial_log_has_more(stream->log) || is_finished(stream);
}

static gssize log_stream_read(gpointer data, char *buffer, size_t size)
{
    LogStream *stream = data;
    stream->ended |= stream->is_redacted && log_may_hold_user_data(find_machine(stream));
    gssize length = stream->ended ? -1 : serial_log_read(stream->log, buffer, size);
    return length == 0 && is_finished(stream) ? -1 : length;
}

static void log_stream_end(gpointer data)
{
    LogStream *stream = data;
    stream->ended = TRUE;
}

static void log_stream_free(gpointer data)
{
    LogStream *stream = data;
    if (stream->monitor)
        g_file_monitor_cancel(stream->monitor);
    g_clear_object(&stream->monitor);
    serial_log_close(stream->log);
    object_unref(stream->vm);
    g_free(stream);
}

static const BodyStreamOps log_stream_ops = { log_stream_is_ready, log_stream_read, log_stream_end,
                                              log_stream_free };

gboolean call_get_log(Call *call, GError **error)
{
    Response *response = call->response;
    gint64 lines = -1;
    const Vm *vm = as_vm(call_find_object(call, error));
    if (!vm || !call_read_number(call, "tailLines", G_MAXINT32, &lines, error) ||
        !call_read_number(call, "timeoutSeconds", G_MAXINT32, &response->timeout_s, error))
        return FALSE;
    if (call->scope.is_redacted && log_may_hold_user_data(vm))
        return fail(error, ERROR_FORBIDDEN,
                    "virtualmachine/%s has been given user data, which its serial log may show; "
                    "reading that requires root or the group " WRITERS_GROUP,
                    object_name(vm));
    g_autofree char *dir = config_machine_dir(call->runtime->config, object_uid(vm));
    g_autofree char *path = plan_serial_log_path(dir);
    const char *position = call_parameter(call, "position");
    g_autoptr(SerialLog) log = serial_log_open(path, error);
    if (!log || (position && !serial_log_skip_to(log, position, error)))
        return FALSE;
    if (!position)
        serial_log_skip_to_tail(log, lines);

    response->content_type = "text/plain";
    response->log_position = serial_log_position(log);
    LogStream *stream = g_new(LogStream, 1);
    *stream = (LogStream){ call->backend, as_vm(object_ref(vm)), g_steal_pointer(&log),
                           .is_redacted = call->scope.is_redacted };
    response->is_endless = call_is_set(call, "follow");
    if (response->is_endless)
        stream->monitor = monitor_dir(stream, dir);
    response->body_stream = (BodyStream){ &log_stream_ops, stream };
    return TRUE;
}

gboolean call_open_console(Call *call, GError **error)
{
    const char *protocol = call->request->upgrade;
    if (call->request->access != ACCESS_WRITE)
        return fail(error, ERROR_FORBIDDEN,
                    "the group " VIEWERS_GROUP
                    " may only read; a console requires root or the group " WRITERS_GROUP);
    const Vm *vm = as_vm(call_find_object(call, error));
    if (!vm)
        return FALSE;
    if (!protocol || g_ascii_strcasecmp(protocol, CONSOLE_PROTOCOL) != 0)
        return fail(
            error, ERROR_BAD_REQUEST,
            "a console requires the headers Connection: Upgrade and Upgrade: " CONSOLE_PROTOCOL);
    if (!vm->status.node_name) {
        const char *message = vm->status.summary.message, *tip = vm->status.summary.tip;
        return fail(error, ERROR_CONFLICT, "virtualmachine/%s is not running%s%s%s%s",
                    object_name(vm), message ? ": " : "", message ? message : "", tip ? ". " : "",
                    tip ? tip : "");
    }
    call->response->status = 101;
    call->response->console_vm = as_vm(object_ref(vm));
    call->response->force_console = call_is_set(call, "force");
    return TRUE;
}
