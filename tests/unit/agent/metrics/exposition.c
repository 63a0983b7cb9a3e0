/* Tests the output in the Prometheus text format. */
#include "agent/metrics/exposition.h"

#include "tests/unit/test.h"

TEST(label_values_are_escaped)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Exposition out = { text };
    expose_family(&out, "a_total", "Help.");
    expose_sample(&out, 1099511627776.0, "absent", NULL, "b", "\"} 1\nx\\\xff", "c", "", NULL);
    expose_sample(&out, 0.05, "absent", NULL, NULL);
    g_assert_cmpstr(text->str, ==,
                    "# HELP a_total Help.\n# TYPE a_total counter\n"
                    "a_total{b=\"\\\"} 1\\nx\\\\\uFFFD\",c=\"\"} 1099511627776\n"
                    "a_total 0.05\n");
}

TEST(histogram_buckets_are_cumulative)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Histogram histogram = { 0 };
    histogram_add(&histogram, 5000);
    histogram_add(&histogram, 7 * G_TIME_SPAN_SECOND);
    expose_histogram(&(Exposition){ text }, "a", "Help.", &histogram);
    test_assert_contains(text->str, "a_bucket{le=\"0.001\"} 0\na_bucket{le=\"0.005\"} 1\n");
    test_assert_contains(text->str,
                         "{le=\"5\"} 1\na_bucket{le=\"+Inf\"} 2\na_sum 7.005\na_count 2\n");
}
