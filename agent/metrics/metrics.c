#include "agent/metrics/metrics.h"

#include "agent/metrics/collectors.h"
#include "agent/metrics/listener.h"
#include "agent/metrics/page.h"
#include "api/status.h"
#include "base/text.h"

/* A fixed list, so that a client cannot create arbitrary label values. */
static const char *const methods[] = { "other", "GET", "POST", "PUT", "PATCH", "DELETE", NULL };

enum {
    STATUS_CODES = 600,
};

struct Metrics {
    HostState *host;
    Timer *pump;
    Collectors *collectors;
    MetricsListener *listener;
    gint64 requests[G_N_ELEMENTS(methods)][STATUS_CODES];
    Histogram durations;
    PhaseCounts phases;
};

typedef struct {
    const Metrics *metrics;
    gboolean skip_waiting;
    GString *page;
    size_t sent;
} Scrape;

void metrics_count_request(Metrics *metrics, const char *method, unsigned status,
                           gint64 duration_us)
{
    int index = text_index(methods, method);
    metrics->requests[MAX(index, 0)][status % STATUS_CODES]++;
    histogram_add(&metrics->durations, duration_us);
}

static void count_phase(Metrics *metrics, const Object *object, int step)
{
    if (object && object->status.phase)
        metrics->phases.of[object->kind->id][object->status.phase] += step;
}

void metrics_notice_change(Metrics *metrics, const Object *before, const Object *after)
{
    count_phase(metrics, before, -1);
    count_phase(metrics, after, 1);
}

void metrics_write_phase(Exposition *out, AnyObject any, const Phase *phases)
{
    for (; *phases; phases++)
        expose_sample(out, any.object->status.phase == *phases, LABELS_OF(any), "phase",
                      phase_name(*phases), NULL);
}

void metrics_write_state(Exposition *out, AnyObject any)
{
    const char *state = status_state_name(any);
    if (state)
        expose_sample(out, 1, LABELS_OF(any), "state", state, NULL);
}

static void write_requests(Exposition *out, const Metrics *metrics)
{
    expose_family(out, "dvpnode_api_requests_total", "API requests answered on the socket.");
    for (size_t method = 0; methods[method]; method++) {
        for (unsigned status = 0; status < STATUS_CODES; status++) {
            if (!metrics->requests[method][status])
                continue;
            g_autofree char *code = g_strdup_printf("%u", status);
            expose_sample(out, (double)metrics->requests[method][status], "method", methods[method],
                          "code", code, NULL);
        }
    }
    expose_histogram(out, "dvpnode_api_request_duration_seconds",
                     "Time from the end of a request to the start of its response.",
                     &metrics->durations);
}

static GString *write_page(const Metrics *metrics)
{
    Exposition out = { g_string_new(NULL) };
    GHashTable *usage = collectors_result(metrics->collectors, COLLECTOR_DOMAINS);
    GHashTable *space = collectors_result(metrics->collectors, COLLECTOR_STORAGE);
    metrics_write_agent(&out, metrics->host, &metrics->phases);
    write_requests(&out, metrics);
    expose_family(&out, "dvpnode_collector_success", "Whether the collector succeeded in time.");
    expose_sample(&out, usage != NULL, "collector", "domains", NULL);
    expose_sample(&out, space != NULL, "collector", "storage", NULL);
    metrics_write_host(&out, metrics->host, space);
    metrics_write_machines(&out, metrics->host->runtime, usage);
    metrics_write_groups(&out, metrics->host->runtime);
    metrics_write_gpus(&out, metrics->host);
    return out.text;
}

static gboolean scrape_is_ready(gpointer data)
{
    const Scrape *scrape = data;
    return scrape->page || scrape->skip_waiting || collectors_are_done(scrape->metrics->collectors);
}

static gssize scrape_read(gpointer data, char *buffer, size_t size)
{
    Scrape *scrape = data;
    if (!scrape_is_ready(scrape))
        return 0;
    if (!scrape->page)
        scrape->page = write_page(scrape->metrics);
    return body_stream_send(scrape->page, &scrape->sent, buffer, size);
}

static void scrape_end(gpointer scrape)
{
    ((Scrape *)scrape)->skip_waiting = TRUE;
}

static void scrape_free(gpointer data)
{
    Scrape *scrape = data;
    if (scrape->page)
        g_string_free(scrape->page, TRUE);
    g_free(scrape);
}

BodyStream metrics_begin_scrape(gpointer data)
{
    static const BodyStreamOps ops = { scrape_is_ready, scrape_read, scrape_end, scrape_free };
    const Metrics *metrics = data;
    Scrape *scrape = g_new(Scrape, 1);
    *scrape = (Scrape){ metrics };
    collectors_refresh(metrics->collectors);
    return (BodyStream){ &ops, scrape };
}

static void on_collector_done(gpointer data)
{
    const Metrics *metrics = data;
    timer_set(metrics->pump, 0);
    if (metrics->listener)
        metrics_listener_notify(metrics->listener);
}

Metrics *metrics_new(HostState *host, Timer *pump)
{
    const char *listen = host->runtime->config->metrics_listen;
    g_autoptr(GError) error = NULL;
    Metrics *metrics = g_new0(Metrics, 1);
    metrics->host = host;
    metrics->pump = pump;
    metrics->listener =
        listen ? metrics_listener_start(listen, metrics_begin_scrape, metrics, &error) : NULL;
    if (error)
        g_warning("metrics are on the socket only until the next start: %s", error->message);
    metrics->collectors = collectors_new(host->runtime, on_collector_done, metrics);
    return metrics;
}

void metrics_free(Metrics *metrics)
{
    g_clear_pointer(&metrics->listener, metrics_listener_stop);
    collectors_free(metrics->collectors);
    g_free(metrics);
}
