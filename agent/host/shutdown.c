#include "agent/host/shutdown.h"

#include "agent/host/placement.h"
#include "agent/runtime/enqueue.h"

char *shutdown_read_boot_id(GError **error)
{
    char *text = NULL;
    return g_file_get_contents("/proc/sys/kernel/random/boot_id", &text, NULL, error)
               ? g_strstrip(text)
               : NULL;
}

gboolean shutdown_is_in_progress(const HostState *host)
{
    const char *boot_id = object_annotation(store_host(host->runtime->store), SHUTDOWN_ANNOTATION);
    return g_strcmp0(boot_id, host->boot_id) == 0;
}

void shutdown_notice_change(Runtime *runtime, const Object *before, const Object *after)
{
    if (object_kind(after ? after : before)->id == KIND_HOST &&
        g_strcmp0(object_annotation(before, SHUTDOWN_ANNOTATION),
                  object_annotation(after, SHUTDOWN_ANNOTATION)) != 0)
        enqueue_kind(runtime, KIND_VM);
}
