/* Tests of the protobuf decoder. */
#include "api/protobuf.h"
#include "base/error.h"
#include "tests/unit/test.h"

/* Each field is a tag and a length or varint, in octal, followed by its bytes. */
static const char delete_options[] = "k8s\0"
                                     "\012\023"
                                     "\012\002v1"
                                     "\022\015DeleteOptions"
                                     "\022\024"
                                     "\010\036"
                                     "\022\003\012\001u"
                                     "\042\006Orphan"
                                     "\052\003All";

TEST(delete_options_keep_preconditions_policy_and_dry_run)
{
    g_autoptr(json_t) options = protobuf_parse(delete_options, sizeof delete_options - 1, NULL);
    test_assert_json(options, "{'apiVersion':'v1','kind':'DeleteOptions','preconditions':"
                              "{'uid':'u'},'propagationPolicy':'Orphan','dryRun':['All']}");
}

TEST(a_truncated_message_is_rejected)
{
    for (gsize length = 0; length < sizeof delete_options - 1; length++) {
        g_autofree char *start = g_memdup2(delete_options, length);
        g_autoptr(GError) error = NULL;
        g_assert_null(protobuf_parse(start, length, &error));
        g_assert_true(error_is(error, ERROR_BAD_REQUEST));
    }
}

TEST(a_damaged_message_gives_an_object_or_an_error)
{
    g_autoptr(GRand) random = test_random();
    const int length = sizeof delete_options - 1;
    for (int i = 0; i < 5000; i++) {
        g_autofree char *damaged = g_memdup2(delete_options, length);
        damaged[g_rand_int_range(random, 0, length)] = (char)g_rand_int(random);
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) options = protobuf_parse(damaged, length, &error);
        g_assert_true(json_is_object(options) == !error);
    }
}
