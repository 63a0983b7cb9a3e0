/* Turns the agent into dvpnode-crashing, with a crash point before and after each durable effect.
 *
 * While the file `plan` exists in $DVPNODE_CRASH_DIR, each point reached is appended to `trace` as
 * EFFECT:SIDE. If the plan is "EFFECT:SIDE#N", the Nth such point removes the plan and kills the
 * agent. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"

static guint count_lines(const char *text, const char *line)
{
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    guint count = 0;
    for (char **each = lines; *each; each++)
        count += g_str_equal(*each, line);
    return count;
}

static void trace_and_maybe_crash(const char *dir, const char *effect, const char *side)
{
    g_autofree char *plan_path = g_build_filename(dir, "plan", NULL), *plan = NULL;
    g_autofree char *trace_path = g_build_filename(dir, "trace", NULL), *trace = NULL;
    if (!g_file_get_contents(plan_path, &plan, NULL, NULL))
        return;
    g_autofree char *point = g_strconcat(effect, ":", side, NULL);
    g_auto(Descriptor) log = open(trace_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    dprintf(log, "%s\n", point);
    g_file_get_contents(trace_path, &trace, NULL, NULL);
    g_autofree char *numbered = g_strdup_printf("%s#%u", point, count_lines(trace, point));
    /* A test withdraws the plan by removing it, so exactly one of the two removals succeeds. */
    if (g_str_equal(plan, numbered) && syscall(SYS_unlink, plan_path) == 0)
        (void)raise(SIGKILL);
}

static void crash_point(const char *effect, const char *side)
{
    static GMutex lock;
    const char *dir = g_getenv("DVPNODE_CRASH_DIR");
    int saved_errno = errno;
    g_mutex_lock(&lock);
    if (dir)
        trace_and_maybe_crash(dir, effect, side);
    g_mutex_unlock(&lock);
    errno = saved_errno;
}

/* The file `clock` in $DVPNODE_CRASH_DIR holds an offset for the wall clock, in seconds. */
gint64 g_get_real_time(void)
{
    const char *dir = g_getenv("DVPNODE_CRASH_DIR");
    g_autofree char *offset_s = dir ? file_read_in(dir, "clock") : NULL;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (now.tv_sec + (offset_s ? g_ascii_strtoll(offset_s, NULL, 10) : 0)) * G_USEC_PER_SEC +
           now.tv_nsec / 1000;
}

/* On x86-64 this forwards any call with up to six integer or pointer arguments. */
#define PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f
#define ARGUMENTS a, b, c, d, e, f
typedef void *Call(PARAMETERS);

static void *call_between_points(const char *effect, Call *call, PARAMETERS)
{
    crash_point(effect, "before");
    void *result = call(ARGUMENTS);
    crash_point(effect, "after");
    return result;
}

/* The linker's --wrap option redirects the agent's own calls here. */
#define OUR_CALL(name)                                                                             \
    Call real_##name __asm__("__real_" #name), wrap_##name __asm__("__wrap_" #name);               \
    void *wrap_##name(PARAMETERS)                                                                  \
    {                                                                                              \
        return call_between_points(#name, real_##name, ARGUMENTS);                                 \
    }
#include "tests/crash/calls.h"

/* These override the C library's functions, so that calls from GLib and SQLite count too. */
#define ANY_CALL(name)                                                                             \
    Call wrap_##name __asm__(#name);                                                               \
    void *wrap_##name(PARAMETERS)                                                                  \
    {                                                                                              \
        return call_between_points(#name, (Call *)dlsym(RTLD_NEXT, #name), ARGUMENTS);             \
    }
ANY_CALL(rename)
ANY_CALL(renameat)
ANY_CALL(renameat2)
ANY_CALL(link)
ANY_CALL(linkat)
ANY_CALL(unlink)
ANY_CALL(unlinkat)
ANY_CALL(remove)
ANY_CALL(mkdir)
ANY_CALL(rmdir)

/* Runs the program `after-commit` in $DVPNODE_CRASH_DIR, if there is one, and waits for it. */
static void run_commit_hook(void)
{
    const char *dir = g_getenv("DVPNODE_CRASH_DIR");
    g_autofree char *hook = dir ? g_build_filename(dir, "after-commit", NULL) : NULL;
    /* GLib's spawn functions open files between the fork and the exec. Under umockdev, that
     * deadlocks if another thread held umockdev's lock at the fork. */
    pid_t child = 0;
    if (hook && g_file_test(hook, G_FILE_TEST_IS_EXECUTABLE) &&
        posix_spawn(&child, hook, NULL, NULL, (char *[]){ hook, NULL }, environ) == 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

Call wrap_sqlite3_exec __asm__("sqlite3_exec");
void *wrap_sqlite3_exec(PARAMETERS)
{
    Call *real = (Call *)dlsym(RTLD_NEXT, "sqlite3_exec");
    if (!strstr(b, "COMMIT"))
        return real(ARGUMENTS);
    void *result = call_between_points("commit", real, ARGUMENTS);
    run_commit_hook();
    return result;
}
