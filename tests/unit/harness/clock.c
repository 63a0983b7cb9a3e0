#include "tests/unit/harness/clock.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    UPTIME_AT_START_S = 1000,
    NS_PER_US = 1000,
};

static _Atomic gint64 monotonic_us; /* 0 while the real clocks are used. */
static _Atomic gint64 boot_time_us;

void fake_clock_start(void)
{
    boot_time_us = (clock_parse(FAKE_CLOCK_START) - UPTIME_AT_START_S) * G_TIME_SPAN_SECOND;
    monotonic_us = UPTIME_AT_START_S * G_TIME_SPAN_SECOND;
}

void fake_clock_stop(void)
{
    monotonic_us = 0;
}

void fake_clock_advance(gint64 delta_us)
{
    monotonic_us += delta_us;
}

/* GLib's main loop does not call g_get_monotonic_time through the linker, but it does call this. */
int read_clock(clockid_t clock, struct timespec *time) __asm__("clock_gettime");
int read_clock(clockid_t clock, struct timespec *time)
{
    gint64 now_us = monotonic_us;
    if (!now_us || clock != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = (struct timespec){ now_us / G_USEC_PER_SEC, now_us % G_USEC_PER_SEC * NS_PER_US };
    return 0;
}

gint64 g_get_real_time(void)
{
    struct timespec now;
    read_clock(CLOCK_REALTIME, &now);
    return monotonic_us ? boot_time_us + monotonic_us
                        : now.tv_sec * G_USEC_PER_SEC + now.tv_nsec / NS_PER_US;
}
