/* The unit test runner, and the helpers declared in test.h. */
#include "tests/unit/test.h"

typedef struct {
    char *path;
    GTestFunc function;
} Registration;

static GArray *registrations;

void test_register(const char *file, const char *name, GTestFunc function)
{
    const char *start = g_strrstr(file, "unit/") + strlen("unit");
    Registration registration = {
        g_strdup_printf("%.*s/%s", (int)(strlen(start) - strlen(".c")), start, name),
        function,
    };
    if (!registrations)
        registrations = g_array_new(FALSE, FALSE, sizeof registration);
    g_array_append_val(registrations, registration);
}

json_t *test_json(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_loads(quoted, JSON_DECODE_ANY, NULL);
    g_assert_nonnull(value);
    return value;
}

Object *test_object(const char *text)
{
    g_autoptr(json_t) json = test_json(text);
    Object *object = object_from_json(json);
    g_assert_nonnull(object);
    return object;
}

void test_assert_json(const json_t *actual, const char *expected)
{
    g_autoptr(json_t) value = test_json(expected);
    g_autofree char *wanted = json_dumps(value, JSON_SORT_KEYS | JSON_ENCODE_ANY);
    g_autofree char *found = json_dumps(actual, JSON_SORT_KEYS | JSON_ENCODE_ANY);
    g_assert_cmpstr(found, ==, wanted);
}

void test_read_type(const TypeInfo *type, gpointer value, const char *text)
{
    g_autoptr(json_t) json = test_json(text);
    type_from_json(type, value, json);
}

void test_assert_type(const TypeInfo *type, gconstpointer value, const char *expected)
{
    g_autoptr(json_t) json = type_to_json(type, value);
    test_assert_json(json, expected);
}

void test_assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        g_error("\"%s\" lacks \"%s\"", text ? text : "(null)", part);
}

const char *test_dir(void)
{
    const char *dir = g_get_user_data_dir();
    g_assert_cmpint(g_mkdir_with_parents(dir, 0700), ==, 0);
    return dir;
}

GPtrArray *test_vectors(const char *name)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    const char *dir = g_getenv("DVPNODE_CONFORMANCE_DIR");
    if (!dir) {
        g_test_skip("DVPNODE_CONFORMANCE_DIR is not set");
        return rows;
    }
    g_autofree char *path = g_build_filename(dir, "vectors", name, NULL);
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines + 1; *line && **line; line++) {
        GStrv cells = g_strsplit(*line, "\t", -1);
        for (char **cell = cells; *cell; cell++) {
            g_autoptr(json_t) quoted =
                **cell == '"' ? json_loads(*cell, JSON_DECODE_ANY, NULL) : NULL;
            if (quoted)
                g_strlcpy(*cell, json_string_value(quoted), strlen(*cell));
        }
        g_ptr_array_add(rows, cells);
    }
    g_assert_cmpuint(rows->len, >, 0);
    return rows;
}

GRand *test_random(void)
{
    return g_rand_new_with_seed(1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    for (guint i = 0; i < registrations->len; i++) {
        const Registration *registration = &g_array_index(registrations, Registration, i);
        g_test_add_func(registration->path, registration->function);
    }
    return g_test_run();
}
