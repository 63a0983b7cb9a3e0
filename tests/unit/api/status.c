/* Tests of status conditions and the table of reasons. */
#include "api/status.h"
#include "tests/unit/test.h"

TEST(transition_time_changes_only_with_the_condition_status)
{
    g_autoptr(Object) host =
        test_object("{'kind': 'Host', 'status': {'conditions': ["
                    "  {'type': 'Ready', 'status': 'False', 'lastTransitionTime': 'then'}]}}");
    condition_set(host, "Ready", FALSE, "AnotherReason", NULL);
    g_assert_cmpstr(condition_find(host, "ready")->last_transition_time, ==, "then");
    condition_set(host, "Ready", TRUE, "Ready", NULL);
    g_assert_cmpstr(condition_find(host, "Ready")->last_transition_time, !=, "then");
    g_assert_cmpuint(host->status.conditions.len, ==, 1);
}

TEST(a_reason_gives_the_phase_and_health_of_its_kind)
{
    static const struct {
        KindId kind;
        Reason reason;
        const char *tip;
        Phase phase;
        Health health;
    } cases[] = {
        { KIND_VM, REASON_PAUSED, "tip", PHASE_PENDING, HEALTH_BAD },
        { KIND_INSTANCE_GROUP, REASON_PAUSED, "tip", PHASE_PAUSED, HEALTH_WAITING },
        { KIND_DISK, REASON_FILE_LOST, "tip", PHASE_PVC_LOST, HEALTH_BAD },
        { KIND_DISK, REASON_DELETION_WAITS, NULL, PHASE_TERMINATING, HEALTH_WAITING },
        { KIND_DISK, REASON_DELETION_WAITS, "tip", PHASE_TERMINATING, HEALTH_BAD },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Object) object = object_new(cases[i].kind, "a", "b");
        status_report(object, cases[i].reason, cases[i].tip, "message");
        g_assert_cmpint(object->status.phase, ==, cases[i].phase);
        g_assert_cmpint(reason_health(object->kind, object->status.phase, &object->status.summary),
                        ==, cases[i].health);
    }
}

TEST(the_state_of_a_later_version_is_shown_until_it_is_replaced)
{
    g_autoptr(Object) vm = test_object("{'kind': 'VirtualMachine', 'status': {'phase': 'Asleep',"
                                       " 'summary': {'state': 'Saved'}}}");
    g_assert_cmpstr(status_phase_name(vm), ==, "Asleep");
    g_assert_cmpstr(status_state_name(vm), ==, "Saved");
    status_report(vm, REASON_RUNNING, NULL, "it runs");
    g_autoptr(json_t) json = object_to_json(vm);
    test_assert_json(json_at(json, "status"),
                     "{'phase': 'Running', 'observedGeneration': 0, 'conditions': [],"
                     " 'summary': {'state': 'Running', 'message': 'it runs'}}");
}
