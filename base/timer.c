#include "base/timer.h"

typedef struct {
    GSource source;
    void (*ring)(gpointer data);
    gpointer data;
} AlarmSource;

static gboolean dispatch(GSource *source, GSourceFunc callback G_GNUC_UNUSED,
                         gpointer data G_GNUC_UNUSED)
{
    AlarmSource *alarm = (AlarmSource *)source;
    g_source_set_ready_time(source, -1);
    alarm->ring(alarm->data);
    return G_SOURCE_CONTINUE;
}

Alarm *alarm_new(void (*ring)(gpointer data), gpointer data)
{
    static GSourceFuncs functions = { .dispatch = dispatch };
    AlarmSource *alarm = (AlarmSource *)g_source_new(&functions, sizeof(AlarmSource));
    alarm->ring = ring;
    alarm->data = data;
    g_source_attach(&alarm->source, NULL);
    return &alarm->source;
}

void alarm_free(Alarm *alarm)
{
    g_source_destroy(alarm);
    g_source_unref(alarm);
}

void alarm_set(Alarm *alarm, gint64 time_us)
{
    g_source_set_ready_time(alarm, time_us);
}

void alarm_advance(Alarm *alarm, gint64 time_us)
{
    gint64 set_us = g_source_get_ready_time(alarm);
    if (set_us < 0 || time_us < set_us)
        alarm_set(alarm, time_us);
}
