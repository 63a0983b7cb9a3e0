/* Writes metrics in the Prometheus text exposition format. */
#pragma once

#include <glib.h>

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

typedef struct {
    GString *text;
    const char *family;
} Exposition;

/* Begins a metric family. All its samples must come before the next family. A name that ends in
 * _total declares a counter, and any other name a gauge. */
void expose_family(Exposition *out, const char *name, const char *help);

/* Writes a sample. Labels are name and value pairs, ended by NULL. Values are escaped, and a label
 * with a NULL value is omitted. */
void expose_sample(Exposition *out, double value, ...) G_GNUC_NULL_TERMINATED;

/* Writes a family that has a single sample without labels. */
void expose_value(Exposition *out, const char *name, const char *help, double value);

enum {
    HISTOGRAM_BUCKETS = 9,
};

/* A histogram of durations. Initialize it with zeros. */
typedef struct {
    gint64 counts[HISTOGRAM_BUCKETS];
    gint64 sum_us;
} Histogram;

void histogram_add(Histogram *histogram, gint64 duration_us);
void expose_histogram(Exposition *out, const char *name, const char *help,
                      const Histogram *histogram);
