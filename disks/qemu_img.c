#include "disks/qemu_img.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "api/quantity.h"
#include "base/error.h"

enum {
    CHECK_FOUND_LEAKS = 3,
    MOST_CPU_S = 60,
    MOST_MESSAGE_BYTES = 400,
};

static void confine(gpointer unused G_GNUC_UNUSED)
{
    /* An orphan could write to a file that the next agent has begun again. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CPU, &(struct rlimit){ MOST_CPU_S, MOST_CPU_S });
    setrlimit(RLIMIT_DATA, &(struct rlimit){ GIB, GIB });
}

gboolean qemu_img_run(const char *const *arguments, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "qemu-img");
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) command = g_strv_builder_end(builder);

    g_autofree char *complaint = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL,
                      confine, NULL, NULL, &complaint, &status, error))
        return FALSE;
    /* Leaked clusters waste space and harm no data. */
    if (status == 0 || (g_str_equal(arguments[0], "check") && WIFEXITED(status) &&
                        WEXITSTATUS(status) == CHECK_FOUND_LEAKS))
        return TRUE;
    complaint[strcspn(complaint, "\n")] = '\0';
    return fail(error, ERROR_INVALID, "%.*s", MOST_MESSAGE_BYTES,
                *complaint ? complaint : "qemu-img was stopped at its limit of time or memory");
}
