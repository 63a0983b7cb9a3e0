/* Tests of the generated types and their conversion to and from JSON. */
#include "api/typed.h"
#include "tests/unit/test.h"

TEST(json_that_does_not_fit_the_schema_survives_a_round_trip)
{
    const char *text = "{'observedGeneration': 'one', 'conditions': [{'type': 'A', 'later': 1}],"
                       " 'phase': 'Hibernating', 'future': {'a': [1]}, 'reservedGPUs': ['a', 2],"
                       " 'deviceUIDs': {'a': 1}, 'run': {'confirmed': false, 'settings': {}},"
                       " 'priority': 0, 'gpus': [], 'hold': null, 'nodeName': ''}";
    g_auto(VmStatus) status = { 0 };
    test_read(&status, text);
    g_assert_cmpint(status.phase, ==, PHASE_UNSET);
    g_assert_cmpuint(status.reserved_gpus.len, ==, 0);
    g_assert_true(status.has_priority);

    g_autoptr(VmStatus) copy = typed_dup(&status);
    test_assert_typed(copy, text);
    g_assert_true(typed_equal(&status, copy));
}

TEST(a_cleared_flag_is_removed_and_not_written_as_false)
{
    g_auto(VmStatus) status = { 0 };
    test_read(&status, "{'run': {'confirmed': true, 'stopCause': 'x'}}");
    status.run.confirmed = FALSE;
    test_assert_typed(&status.run, "{'stopCause': 'x'}");
    text_set(&status.run.stop_cause, NULL);
    g_assert_false(typed_is_set(&status.run));
}

TEST(an_optional_zero_differs_from_an_absent_value)
{
    g_auto(AttachmentStatus) first = { 0 }, second = { 0 };
    optional_set(&first, slot, 0);
    g_assert_false(typed_equal(&first, &second));
    test_assert_typed(&first, "{'observedGeneration': 0, 'conditions': [], 'slot': 0}");
    optional_clear(&first, slot);
    g_assert_true(typed_equal(&first, &second));
}

TEST(a_value_may_be_set_from_a_part_of_itself)
{
    g_auto(Run) run = { 0 };
    text_set(&run.stop_cause, "cause");
    texts_add(&run.lost_gpus, "a");
    texts_add(&run.lost_gpus, run.lost_gpus.items[0]);
    typed_set(&run, &(Run){ .lost_file = run.stop_cause, .lost_gpus = run.lost_gpus });
    test_assert_typed(&run, "{'lostFile': 'cause', 'lostGPUs': ['a', 'a']}");
    texts_remove(&run.lost_gpus, run.lost_gpus.items[1]);
    test_assert_typed(&run, "{'lostFile': 'cause'}");
}

TEST(text_that_is_not_utf8_is_repaired_and_not_dropped)
{
    g_auto(Run) run = { 0 };
    text_set(&run.lost_file, "a\xff");
    test_assert_typed(&run, "{'lostFile': 'a\uFFFD'}");
    test_assert_typed(&(Run){ .lost_file = "a\xff" }, "{'lostFile': 'a\uFFFD'}");
}

TEST(a_map_agrees_with_a_json_object_after_random_edits)
{
    g_autoptr(GRand) random = test_random();
    g_auto(TextMap) map = { 0 }, read = { 0 };
    g_autoptr(json_t) expected = json_object();
    for (int i = 0; i < 2000; i++) {
        char key[] = { (char)g_rand_int_range(random, 'a', 'z'), 0 };
        char value[] = { (char)g_rand_int_range(random, 'a', 'z'), 0 };
        gboolean removes = g_rand_boolean(random);
        g_assert_cmpstr(map_get(&map, key), ==, json_text_at(expected, key));
        map_set(&map, key, removes ? NULL : value);
        json_put_text(expected, key, removes ? NULL : value);
        if (i % 10 == 0) {
            g_auto(TextMap) one = { 0 };
            map_set(&one, value, key);
            map_update(&map, &one);
            map_update(&one, &map);
            json_put_text(expected, value, key);
            g_assert_true(typed_equal(&map, &one));
        }
        typed_from_json(&read, expected);
        g_assert_true(typed_equal(&map, &read));
    }
}
