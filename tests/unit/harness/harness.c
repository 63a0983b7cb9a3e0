#include "tests/unit/harness/harness.h"

#include <unistd.h>

#include "agent/agent.h"
#include "agent/apiserver/reply.h"
#include "api/patch.h"
#include "base/file.h"
#include "disks/dir.h"
#include "tests/unit/harness/clock.h"

enum {
    /* Longer than any grace period in the tests. */
    CLEAN_UP_S = 2 * 60 * 60,
};

static struct {
    char *dir;
    GStringChunk *strings;
    json_t *kept;
    const char *settings, *boot_id;
    Config *config; /* NULL while the agent is stopped. */
    Agent agent;
    gboolean is_held;
    GQueue polling; /* Keys of objects. */
    void (*check)(void);
} harness;

const char *text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *result = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert_const(harness.strings, result);
}

json_t *keep_json(json_t *value)
{
    json_array_append_new(harness.kept, value);
    return value;
}

const char *allocatable_cpu(unsigned millicpu)
{
    /* AGENT_TEST calls this before there is a test to own the result. */
    g_autofree char *settings = g_strdup_printf("[host]\ncpu_overcommit=1\nreserved_cpu=%ldm\n",
                                                sysconf(_SC_NPROCESSORS_ONLN) * 1000 - millicpu);
    return g_intern_string(settings);
}

const char *allocatable_memory(unsigned mib)
{
    long total_mib = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20;
    g_autofree char *settings =
        g_strdup_printf("[host]\nmemory_overcommit=1\nreserved_memory=%ldMi\n", total_mib - mib);
    return g_intern_string(settings);
}

const char *state_dir(void)
{
    return text("%s/state", test_dir());
}

const char *import_dir(void)
{
    return harness.dir;
}

/* The main loop and the clock. */

/* A group polls for the end of its VMs' refreshes. Those take no time here, so neither may the
 * poll, or the result of a test would depend on the order of threads. */
void poll_when_idle(Task *task, gint64 delay_ms) __asm__("__wrap_task_requeue_after_ms");
void poll_when_idle(Task *task, gint64 delay_ms G_GNUC_UNUSED)
{
    g_queue_push_tail(&harness.polling, g_strdup(task->key));
}

static gboolean enqueue_polling(void)
{
    g_autofree char *key = g_queue_pop_head(&harness.polling);
    if (key)
        work_queue_add(harness.agent.runtime.queue, key);
    return key != NULL;
}

static gboolean is_busy(void)
{
    return harness.config && !workers_are_idle(harness.agent.runtime.workers);
}

void settle(void)
{
    while (!harness.is_held &&
           (g_main_context_iteration(NULL, is_busy()) || is_busy() || enqueue_polling()))
        if (harness.check && harness.config)
            harness.check();
}

static gint64 next_timer_us(void)
{
    GMainContext *context = g_main_context_default();
    int priority, timeout_ms;
    g_assert_true(g_main_context_acquire(context));
    g_main_context_prepare(context, &priority);
    g_main_context_query(context, priority, &timeout_ms, NULL, 0);
    g_main_context_release(context);
    return timeout_ms < 0 ? G_MAXINT64
                          : g_get_monotonic_time() + timeout_ms * G_TIME_SPAN_MILLISECOND;
}

gboolean pass_time_to_next_timer(gint64 deadline_us)
{
    g_assert_false(harness.is_held);
    settle();
    gint64 left_us = deadline_us - g_get_monotonic_time();
    fake_clock_advance(MIN(left_us, next_timer_us() - g_get_monotonic_time()));
    settle();
    return left_us > 0;
}

void pass_time(gint64 seconds)
{
    gint64 deadline_us = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
    while (pass_time_to_next_timer(deadline_us))
        continue;
}

void hold_agent(void)
{
    harness.is_held = TRUE;
}

void release_agent(void)
{
    harness.is_held = FALSE;
    settle();
}

void check_always(void (*check)(void))
{
    harness.check = check;
}

void suffer(const char *name, FakeIncident incident)
{
    fake_domain_suffer(name, incident);
    settle();
}

/* The agent. */

void start_agent(const char *settings)
{
    g_assert_null(harness.config);
    harness.settings = settings ? settings : harness.settings;
    const char *path = text("%s/dvpnode.conf", harness.dir);
    const char *contents = text("[agent]\nsocket=%s/socket\nstate_dir=%s\n"
                                "[libvirt]\naccelerator=kvm\n[images]\nimport_dirs=%s\n"
                                "[host]\nreserved_cpu=0\nreserved_memory=0\n"
                                "cpu_overcommit=100\nmemory_overcommit=10\n%s",
                                harness.dir, state_dir(), import_dir(), harness.settings);
    g_autoptr(GError) error = NULL;
    g_assert_true(
        g_file_set_contents_full(path, contents, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
    harness.config = config_load(path, &error);
    g_assert_no_error(error);
    agent_start(&harness.agent, harness.config, &fake_driver, harness.boot_id, &error);
    g_assert_no_error(error);
    settle();
}

void stop_agent(void)
{
    /* With a job left, agent_clear could exit with the status of a passed test. */
    g_assert_false(is_busy());
    agent_clear(&harness.agent);
    g_clear_pointer(&harness.config, config_free);
}

void restart_agent(const char *settings)
{
    stop_agent();
    start_agent(settings);
}

void reboot_host(const char *settings)
{
    stop_agent();
    fake_libvirt_lose_power();
    pass_time(60);
    harness.boot_id = text("%s+", harness.boot_id);
    start_agent(settings);
}

/* The API. */

const Kind *label_kind(const char *label)
{
    g_autoptr(GError) error = NULL;
    const Kind *kind = kind_by_alias(text("%.*s", (int)strcspn(label, "/?"), label), &error);
    g_assert_no_error(error);
    return kind;
}

json_t *api_call(const char *method, const char *label, const json_t *body)
{
    g_auto(GStrv) parts = g_strsplit_set(label, "?=", 3);
    g_autoptr(GHashTable) query = g_hash_table_new(g_str_hash, g_str_equal);
    if (parts[1])
        g_hash_table_insert(query, parts[1], parts[2]);
    g_autofree char *collection = kind_path(label_kind(label), NULL, DEFAULT_NAMESPACE, NULL);
    g_autofree char *printed = body ? json_print(body) : NULL;
    g_autoptr(GString) bytes = g_string_new(printed);
    Request request = {
        .access = ACCESS_WRITE,
        .method = method,
        .path = text("%s%s", collection, parts[0] + strcspn(parts[0], "/")),
        .content_type = g_str_equal(method, "PATCH") ? MERGE_PATCH : "application/json",
        .query = query,
        .body = bytes,
        .upload_bytes = -1,
    };
    Response response = { 0 };
    g_autoptr(Problems) problems = problems_new();
    g_autoptr(GError) error = NULL;
    if (!routes_handle(&harness.agent.backend, &request, &response, problems, &error))
        response = response_of_error(error, problems);
    json_t *result = keep_json(json_incref(response.json));
    g_assert_nonnull(result);
    response_clear(&response);
    settle();
    return result;
}

const Object *stored(const char *label)
{
    return store_find(harness.agent.runtime.store, label_kind(label)->id, DEFAULT_NAMESPACE,
                      strchr(label, '/') + 1);
}

json_t *get(const char *label)
{
    return stored(label) ? keep_json(object_to_json(stored(label))) : NULL;
}

GPtrArray *stored_list(const char *kind)
{
    return store_list(harness.agent.runtime.store, label_kind(kind)->id, NULL);
}

/* A test. */

/* Returns how many objects there were. */
static size_t delete_all(void)
{
    static const char *const deleted_kinds[] = { "group", "instance", "vmbda", "vds", "vm", "vd" };
    size_t count = 0;
    hold_agent();
    for (size_t kind = 0; kind < G_N_ELEMENTS(deleted_kinds); kind++) {
        g_autoptr(GPtrArray) objects = stored_list(deleted_kinds[kind]);
        count += objects->len;
        for (guint i = 0; i < objects->len; i++)
            api_call("DELETE", text("%s/%s", deleted_kinds[kind], object_name(objects->pdata[i])),
                     NULL);
    }
    release_agent();
    return count;
}

static void assert_no_files(const char *subdir)
{
    g_autoptr(GDir) dir = g_dir_open(text("%s/%s", state_dir(), subdir), 0, NULL);
    g_assert_nonnull(dir);
    for (const char *name; (name = g_dir_read_name(dir));)
        g_assert_cmpstr(name, ==, DIR_MARKER);
}

static void clean_up(void)
{
    check_always(NULL);
    gint64 deadline_us = g_get_monotonic_time() + CLEAN_UP_S * G_TIME_SPAN_SECOND;
    /* Retained disks appear while other objects are being deleted. */
    while (delete_all())
        g_assert_true(pass_time_to_next_timer(deadline_us));
    g_autoptr(GPtrArray) domains = fake_domains();
    g_assert_cmpuint(domains->len, ==, 0);
    assert_no_files("disks");
    assert_no_files("vms");
}

void harness_run(const char *settings, void (*test)(void))
{
    /* The path of test_dir can exceed the length limit of a socket's path. */
    harness = (typeof(harness)){ g_dir_make_tmp("dvpnode-XXXXXX", NULL), g_string_chunk_new(1024),
                                 json_array(), .boot_id = "boot" };
    /* The agent warns of the faults that tests cause on purpose. */
    GLogLevelFlags fatal_levels = g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    fake_clock_start();
    fake_libvirt_start();
    start_agent(settings);

    test();

    clean_up();
    stop_agent();
    fake_libvirt_stop();
    fake_clock_stop();
    g_log_set_always_fatal(fatal_levels);
    g_assert_true(dir_remove(harness.dir, NULL));
    g_free(harness.dir);
    g_string_chunk_free(harness.strings);
    json_decref(harness.kept);
}
