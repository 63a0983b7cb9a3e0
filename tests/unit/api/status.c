/* Tests of status conditions. */
#include "api/status.h"
#include "tests/unit/test.h"

TEST(transition_time_changes_only_with_the_condition_status)
{
    g_autoptr(json_t) status = test_json(
        "{'conditions': [{'type': 'Ready', 'status': 'False', 'lastTransitionTime': 'then'}]}");
    condition_set(status, "Ready", FALSE, "AnotherReason", NULL);
    g_assert_true(json_text_is(condition_find(status, "ready"), "lastTransitionTime", "then"));
    condition_set(status, "Ready", TRUE, "Ready", NULL);
    g_assert_false(json_text_is(condition_find(status, "Ready"), "lastTransitionTime", "then"));
    g_assert_cmpuint(json_array_size(json_at(status, "conditions")), ==, 1);
}
