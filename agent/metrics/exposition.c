#include "agent/metrics/exposition.h"

static const struct {
    const char *label;
    gint64 max_us;
} buckets[HISTOGRAM_BUCKETS] = {
    { "0.001", 1000 }, { "0.005", 5000 }, { "0.01", 10000 },
    { "0.05", 50000 }, { "0.1", 100000 }, { "0.5", 500000 },
    { "1", 1000000 },  { "5", 5000000 },  { "+Inf", G_MAXINT64 },
};

static void begin_family(Exposition *out, const char *name, const char *type, const char *help)
{
    out->family = name;
    g_string_append_printf(out->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void expose_family(Exposition *out, const char *name, const char *help)
{
    begin_family(out, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge", help);
}

static void add_label(GString *line, const char *name, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_string_append(g_string_append(line, name), "=\"");
    for (const char *each = valid; *each; each++) {
        if (strchr("\\\"\n", *each))
            g_string_append_c(line, '\\');
        g_string_append_c(line, *each == '\n' ? 'n' : *each);
    }
    g_string_append_c(line, '"');
}

static void end_line(GString *line, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(line, " %s\n", g_ascii_formatd(digits, sizeof digits, "%.15g", value));
}

void expose_sample(Exposition *out, double value, ...)
{
    g_string_append(out->text, out->family);
    gboolean has_labels = FALSE;
    va_list labels;
    va_start(labels, value);
    for (const char *name; (name = va_arg(labels, const char *));) {
        const char *text = va_arg(labels, const char *);
        if (text)
            add_label(g_string_append_c(out->text, has_labels ? ',' : '{'), name, text);
        has_labels |= text != NULL;
    }
    va_end(labels);
    end_line(g_string_append(out->text, has_labels ? "}" : ""), value);
}

void expose_value(Exposition *out, const char *name, const char *help, double value)
{
    expose_family(out, name, help);
    expose_sample(out, value, NULL);
}

void histogram_add(Histogram *histogram, gint64 duration_us)
{
    histogram->sum_us += duration_us;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        histogram->counts[i] += duration_us <= buckets[i].max_us;
}

void expose_histogram(Exposition *out, const char *name, const char *help,
                      const Histogram *histogram)
{
    begin_family(out, name, "histogram", help);
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        g_string_append_printf(out->text, "%s_bucket{le=\"%s\"}", name, buckets[i].label);
        end_line(out->text, (double)histogram->counts[i]);
    }
    g_string_append_printf(out->text, "%s_sum", name);
    end_line(out->text, (double)histogram->sum_us / G_USEC_PER_SEC);
    g_string_append_printf(out->text, "%s_count", name);
    end_line(out->text, (double)histogram->counts[HISTOGRAM_BUCKETS - 1]);
}
