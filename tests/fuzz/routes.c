/* Fuzzes the API routes. The input is a method, a path, a query, a Content-Type and an Accept, one
 * per line, and then a body. The agent has the objects in $DVPNODE_FUZZ_OBJECTS. Its main loop
 * never runs, and every write is a dry run, so that no input depends on an earlier one. */
#include "agent/agent.h"
#include "agent/apiserver/reply.h"
#include "agent/host/driver.h"
#include "agent/metrics/listener.h"
#include "agent/runtime/admission.h"
#include "base/error.h"
#include "tests/fuzz/fuzz.h"

enum {
    METHOD,
    PATH,
    QUERY,
    CONTENT_TYPE,
    ACCEPT,
    BODY,
    PART_COUNT,
};

static void start(Agent *agent)
{
    g_autoptr(GError) error = NULL;
    Config *config = config_load(NULL, &error);
    g_assert_no_error(error);
    static Driver driver;
    driver = driver_for_libvirt(config->libvirt_uri);
    agent_start(agent, config, &driver, "boot", &error);
    g_assert_no_error(error);

    g_autoptr(json_t) items = json_load_file(g_getenv("DVPNODE_FUZZ_OBJECTS"), 0, NULL);
    g_autoptr(GPtrArray) objects = object_array_from_json(items);
    g_assert_cmpuint(objects->len, >, 0);
    for (guint i = 0; i < objects->len; i++) {
        Object *object = objects->pdata[i];
        g_autoptr(Problems) problems = problems_new();
        if (admit_create(&agent->runtime, object, problems, NULL))
            store_put(agent->runtime.store, object);
    }
    g_assert_true(store_commit(agent->runtime.store, NULL));
}

static GHashTable *read_query(char *text)
{
    GHashTable *query = g_hash_table_new(g_str_hash, g_str_equal);
    for (char *value; (value = strsep(&text, "&"));) {
        char *key = strsep(&value, "=");
        g_hash_table_insert(query, key, value ? value : "");
    }
    g_hash_table_insert(query, "dryRun", "All");
    return query;
}

static void read_to_end(BodyStream body_stream)
{
    char block[BODY_STREAM_BLOCK_BYTES];
    while (body_stream.ops && body_stream.ops->read(body_stream.data, block, sizeof block) > 0)
        continue;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Agent agent;
    if (!agent.runtime.store)
        start(&agent);
    g_auto(GStrv) parts = fuzz_lines(data, size, PART_COUNT);
    /* A protobuf body contains NULs, so take the body from the raw input. */
    size_t head = 0;
    for (int i = 0; i < BODY; i++)
        head = MIN(head + strlen(parts[i]) + 1, size);
    g_autoptr(GString) body = g_string_new_len((const char *)data + head, (gssize)(size - head));
    g_autoptr(GHashTable) query = read_query(parts[QUERY]);
    if (g_str_equal(parts[PATH], METRICS_PATH))
        return 0;

    Request request = { ACCESS_WRITE,  parts[METHOD], parts[PATH], parts[CONTENT_TYPE],
                        parts[ACCEPT], query,         body,        -1 };
    Response response = { 0 };
    g_autoptr(Problems) problems = problems_new();
    g_autoptr(GError) error = NULL;
    gint64 revision = store_revision(agent.runtime.store);
    if (!routes_handle(&agent.backend, &request, &response, problems, &error)) {
        g_assert_false(!error || error_is(error, ERROR_FAILED));
        response = response_of_error(error, problems);
        g_assert_nonnull(json_text_at(response.json, "message"));
    }
    response_print(&response);
    g_assert_true(response.bytes || response.body_stream.ops);
    g_assert_cmpint(store_revision(agent.runtime.store), ==, revision);
    read_to_end(response.body_stream);
    response_clear(&response);
    return 0;
}
