#include "base/libvirt.h"

#include "base/error.h"

gboolean fail_libvirt(GError **error, const char *action)
{
    return fail(error, ERROR_FAILED, "cannot %s: %s", action, virGetLastErrorMessage());
}
