#pragma once

#include "base/json.h"

void test_register(const char *file, const char *name, GTestFunc function);

/* Defines the test /FOLDER/FILE/NAME. */
#define TEST(name)                                                                                 \
    static void test_##name(void);                                                                 \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        test_register(__FILE__, #name, test_##name);                                               \
    }                                                                                              \
    static void test_##name(void)

/* JSON with ' for ", to spare the escapes. */
json_t *test_json(const char *text);
void test_assert_json(const json_t *actual, const char *expected);
void test_assert_contains(const char *text, const char *part);

/* A new folder, which is removed when the test ends. */
const char *test_dir(void);

/* The rows of a table of conformance vectors, each a GStrv. Without $DVPNODE_CONFORMANCE_DIR it
 * marks the test as skipped, and there are none. */
GPtrArray *test_vectors(const char *name);

/* Property tests draw from this, so that every run is the same. */
GRand *test_random(void);
