#pragma once

#include <glib.h>

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* A page in Prometheus' text format. */
typedef struct {
    GString *text;
    const char *family;
} Exposition;

/* Begins a family, which all its samples must follow. A name that ends in _total is a counter's,
 * and any other a gauge's. */
void expose_family(Exposition *out, const char *name, const char *help);

/* Labels are pairs of a name and any text, ended by NULL. One whose text is NULL is left out. */
void expose_sample(Exposition *out, double value, ...) G_GNUC_NULL_TERMINATED;

/* A family of one sample. */
void expose_value(Exposition *out, const char *name, const char *help, double value);

enum {
    HISTOGRAM_BUCKETS = 9,
};

/* Durations. Zeroed, it is empty. */
typedef struct {
    gint64 within[HISTOGRAM_BUCKETS];
    gint64 sum_us;
} Histogram;

void histogram_add(Histogram *histogram, gint64 took_us);
void expose_histogram(Exposition *out, const char *name, const char *help,
                      const Histogram *histogram);
