/* Tests of label and field selectors. */
#include "api/selector.h"
#include "tests/unit/test.h"

TEST(selects_as_kubernetes_does)
{
    static const struct {
        const char *labels, *fields;
        gboolean matches;
    } cases[] = {
        { "role=worker", NULL, TRUE },
        { "role==worker,a.io/zone!=b", NULL, TRUE },
        { "role in (master, worker),!gpu", NULL, TRUE },
        { "gpu notin (h100),gpu!=a100", NULL, TRUE },
        { "role,empty=", "metadata.name=w", TRUE },
        { NULL, "status.phase=Running", TRUE },
        { NULL, "status.phase=Stopped", FALSE },
        { "gpu", NULL, FALSE },
        { "gpu=", NULL, FALSE },
        { "role notin (worker)", NULL, FALSE },
        { "role=worker", "metadata.name!=w", FALSE },
    };
    g_autoptr(Object) object = test_object(
        "{'kind': 'VirtualMachine', 'status': {'phase': 'Running'},"
        " 'metadata': {'name': 'w', 'labels': {'role': 'worker', 'a.io/zone': 'a', 'empty': ''}}}");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Selector) selector =
            selector_parse(&kinds[KIND_VM], cases[i].labels, cases[i].fields, NULL);
        g_assert_cmpint(selector_matches(selector, object), ==, cases[i].matches);
    }
}

TEST(a_malformed_selector_never_selects_everything)
{
    const char *const texts[] = { ",", " ", "=a", "a in b", "a in (b", "a=b=c", "!a=b", "a b" };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_null(selector_parse(&kinds[KIND_VM], texts[i], NULL, NULL));
    g_assert_null(selector_parse(&kinds[KIND_VM], NULL, "spec.unknown=1", NULL));
}
