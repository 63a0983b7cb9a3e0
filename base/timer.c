#include "base/timer.h"

typedef struct {
    GSource source;
    void (*callback)(gpointer data);
    gpointer data;
} TimerSource;

static gboolean dispatch(GSource *source, GSourceFunc source_func G_GNUC_UNUSED,
                         gpointer data G_GNUC_UNUSED)
{
    TimerSource *timer = (TimerSource *)source;
    g_source_set_ready_time(source, -1);
    timer->callback(timer->data);
    return G_SOURCE_CONTINUE;
}

Timer *timer_new(void (*callback)(gpointer data), gpointer data)
{
    static GSourceFuncs functions = { .dispatch = dispatch };
    TimerSource *timer = (TimerSource *)g_source_new(&functions, sizeof(TimerSource));
    timer->callback = callback;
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
