#include "cli/common/interrupt.h"

#include <signal.h>

static volatile sig_atomic_t pending;

static void on_interrupt(int number G_GNUC_UNUSED)
{
    pending = TRUE;
}

void interrupt_catch(void)
{
    struct sigaction action = { .sa_handler = on_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART };
    if (!pending)
        sigaction(SIGINT, &action, NULL);
}

gboolean interrupt_is_pending(void)
{
    return pending;
}

gboolean interrupt_take(void)
{
    if (!pending)
        return FALSE;
    pending = FALSE;
    return TRUE;
}
