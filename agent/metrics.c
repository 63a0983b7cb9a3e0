#include "agent/metrics.h"

struct Metrics {
    guint64 requests;
};

Metrics *metrics_new(Agent *agent G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return g_new0(Metrics, 1);
}

void metrics_free(Metrics *metrics)
{
    g_free(metrics);
}

void metrics_count_request(Metrics *metrics, const char *method G_GNUC_UNUSED,
                           unsigned status G_GNUC_UNUSED, gint64 took_us G_GNUC_UNUSED)
{
    metrics->requests++;
}

gboolean metrics_answer(Agent *agent, const Request *request, Response *response)
{
    if (!g_str_equal(request->path, "/metrics"))
        return FALSE;
    char *text =
        g_strdup_printf("dvpnode_requests_total %" G_GUINT64_FORMAT "\n", agent->metrics->requests);
    response->content_type = "text/plain; version=0.0.4";
    response->bytes = g_bytes_new_take(text, strlen(text));
    return TRUE;
}
