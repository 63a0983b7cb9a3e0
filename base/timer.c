#include "base/timer.h"

typedef struct {
    GSource source;
    void (*ring)(gpointer data);
    gpointer data;
} AlarmSource;

static gboolean dispatch(GSource *source, GSourceFunc callback G_GNUC_UNUSED,
                         gpointer data G_GNUC_UNUSED)
{
    AlarmSource *timer = (AlarmSource *)source;
    g_source_set_ready_time(source, -1);
    timer->ring(timer->data);
    return G_SOURCE_CONTINUE;
}

Timer *timer_new(void (*ring)(gpointer data), gpointer data)
{
    static GSourceFuncs functions = { .dispatch = dispatch };
    AlarmSource *timer = (AlarmSource *)g_source_new(&functions, sizeof(AlarmSource));
    timer->ring = ring;
    timer->data = data;
    g_source_attach(&timer->source, NULL);
    return &timer->source;
}

void timer_free(Timer *timer)
{
    g_source_destroy(timer);
    g_source_unref(timer);
}

void timer_set(Timer *timer, gint64 time_us)
{
    g_source_set_ready_time(timer, time_us);
}

void timer_set_no_later(Timer *timer, gint64 time_us)
{
    gint64 set_us = g_source_get_ready_time(timer);
    if (set_us < 0 || time_us < set_us)
        timer_set(timer, time_us);
}
