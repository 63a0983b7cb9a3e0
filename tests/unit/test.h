/* Test registration and helpers shared by all unit tests. */
#pragma once

#include "api/object.h"

void test_register(const char *file, const char *name, GTestFunc function);

/* Defines and registers the test /DIRECTORY/FILE/NAME. */
#define TEST(name)                                                                                 \
    static void test_##name(void);                                                                 \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        test_register(__FILE__, #name, test_##name);                                               \
    }                                                                                              \
    static void test_##name(void)

/* Parses JSON written with ' instead of ", which avoids escapes in C strings. */
json_t *test_json(const char *text);
/* Like test_json, for an object. It needs a `kind`. */
Object *test_object(const char *text);
void test_assert_json(const json_t *actual, const char *expected);

/* The same for a pointer to a generated struct, list or map. */
#define test_read(value, text) test_read_type(TYPE_OF(value), value, text)
#define test_assert_typed(value, expected) test_assert_type(TYPE_OF(value), value, expected)
void test_read_type(const TypeInfo *type, gpointer value, const char *text);
void test_assert_type(const TypeInfo *type, gconstpointer value, const char *expected);

void test_assert_contains(const char *text, const char *part);

/* Returns a temporary directory, which is removed when the test ends. */
const char *test_dir(void);

/* Returns the rows of a table of conformance vectors, each a GStrv. If $DVPNODE_CONFORMANCE_DIR is
 * not set, marks the test as skipped and returns no rows. */
GPtrArray *test_vectors(const char *name);

/* Returns a generator with a fixed seed, so that property tests are reproducible. */
GRand *test_random(void);
