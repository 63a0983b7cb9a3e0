#include "vm/libvirt/serial.h"

#include "base/error.h"
#include "vm/libvirt/handle.h"

enum {
    INITIAL_DELAY_US = 25 * 1000,
    /* libvirtd notices a dead client at its next keepalive, which comes every 5 s. */
    RETRY_TIMEOUT_US = 6 * G_USEC_PER_SEC,
};

struct Serial {
    virConnect *connection;
    virStream *stream;
    Timer *timer;
};

static void on_close(virConnect *connection G_GNUC_UNUSED, int reason G_GNUC_UNUSED, void *timer)
{
    timer_set(timer, 0);
}

static gboolean try_open(Serial *serial, virDomain *domain, unsigned flags, GError **error)
{
    g_clear_pointer(&serial->stream, virStreamFree);
    serial->stream = virStreamNew(serial->connection, VIR_STREAM_NONBLOCK);
    if (virDomainOpenConsole(domain, NULL, serial->stream, VIR_DOMAIN_CONSOLE_SAFE | flags) == 0)
        return TRUE;
    if (virGetLastErrorCode() == VIR_ERR_OPERATION_FAILED)
        return fail(error, ERROR_CONFLICT,
                    "another program, such as virsh, has the console; take it over with --force");
    return fail_libvirt(error, "open the console");
}

/* Force comes last: libvirtd 9.0 crashes if it takes the port from a disconnecting client. */
static gboolean attach(Serial *serial, const char *uuid, gboolean force, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    if (!handle_lookup_running(serial->connection, uuid, &handle, error))
        return FALSE;
    if (!force)
        return try_open(serial, handle.domain, 0, error);
    for (gulong delay_us = INITIAL_DELAY_US, waited_us = 0; waited_us < RETRY_TIMEOUT_US;
         delay_us *= 2) {
        g_autoptr(GError) open_error = NULL;
        if (try_open(serial, handle.domain, 0, &open_error))
            return TRUE;
        if (!error_is(open_error, ERROR_CONFLICT))
            break;
        g_usleep(delay_us);
        waited_us += delay_us;
    }
    return try_open(serial, handle.domain, VIR_DOMAIN_CONSOLE_FORCE, error);
}

static void serial_free(Serial *serial)
{
    g_clear_pointer(&serial->stream, virStreamFree);
    g_clear_pointer(&serial->connection, virConnectClose);
    g_free(serial);
}

Serial *serial_open(const char *uri, const char *uuid, gboolean force, Timer *timer, GError **error)
{
    Serial *serial = g_new(Serial, 1);
    *serial = (Serial){ connection_open(uri, error), .timer = timer };
    if (!serial->connection || !attach(serial, uuid, force, error)) {
        serial_free(serial);
        return NULL;
    }
    virConnectRegisterCloseCallback(serial->connection, on_close, timer, NULL);
    return serial;
}

gboolean serial_write(Serial *serial, const guint8 *bytes, size_t length, GError **error)
{
    return virStreamSend(serial->stream, (const char *)bytes, length) >= 0 ||
           fail_libvirt(error, "write to the console");
}

void serial_close(Serial *serial)
{
    virStreamAbort(serial->stream);
    virConnectUnregisterCloseCallback(serial->connection, on_close);
    serial_free(serial);
}

static void on_readable(virStream *stream G_GNUC_UNUSED, int events G_GNUC_UNUSED, void *timer)
{
    timer_set(timer, 0);
}

void serial_listen(Serial *serial)
{
    virStreamEventAddCallback(serial->stream, VIR_STREAM_EVENT_READABLE, on_readable, serial->timer,
                              NULL);
}

void serial_stop_listening(Serial *serial)
{
    virStreamEventRemoveCallback(serial->stream);
}

gssize serial_read(Serial *serial, char *buffer, size_t size, GError **error)
{
    int length = virStreamRecv(serial->stream, buffer, size);
    if (length > 0)
        return length;
    if (length == 0)
        fail(error, ERROR_EXPIRED, "the VM has stopped");
    else if (length == -1)
        fail_libvirt(error, "read the console");
    else if (virConnectIsAlive(serial->connection) != 1)
        fail(error, ERROR_UNREACHABLE, "libvirt has ended the session; attach again");
    else
        return 0;
    return -1;
}
