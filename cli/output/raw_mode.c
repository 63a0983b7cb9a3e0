#include "cli/output/raw_mode.h"

#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "cli/output/screen.h"

/* What a guest leaves behind: the alternate screen, colours, line drawing, a hidden cursor, no
 * wrapping, marked pastes, other codes for keys, mouse and focus reports, and a scrolling region,
 * whose reset moves the cursor. */
#define UNDO_MODES                                                                                 \
    "\033[?1047l\033[0m\033(B\017\033[?25h\033[?7h\033[?2004l\033[?1l\033>"                        \
    "\033[?1000l\033[?1002l\033[?1003l\033[?1004l\033[?1006l\0337\033[r\0338"

static struct termios saved, raw;
static volatile sig_atomic_t is_raw;
static gboolean takes_escapes;

/* A background job that sets the terminal is stopped, and could then not be ended. */
static gboolean has_terminal(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return is_raw && (foreground < 0 || foreground == getpgrp());
}

static void end_by(int number)
{
    raw_mode_leave();
    (void)raise(number);
}

/* The shell has had the terminal meanwhile. */
static void resume(int number G_GNUC_UNUSED)
{
    if (has_terminal())
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

void raw_mode_enter(void)
{
    static const int endings[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM,
                                   SIGUSR1, SIGUSR2, SIGABRT, SIGSEGV, SIGBUS,  SIGXFSZ };
    if (tcgetattr(STDIN_FILENO, &saved) != 0)
        return;
    raw = saved;
    cfmakeraw(&raw);
    takes_escapes = screen_takes_escapes(STDOUT_FILENO);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        sigaction(endings[i], &(struct sigaction){ .sa_handler = end_by, .sa_flags = SA_RESETHAND },
                  NULL);
    sigaction(SIGCONT, &(struct sigaction){ .sa_handler = resume, .sa_flags = SA_RESTART }, NULL);
    is_raw = TRUE;
    resume(0);
}

void raw_mode_leave(void)
{
    if (!has_terminal())
        return;
    /* Keys that were meant for the guest must not reach the host's shell. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    tcsetattr(STDIN_FILENO, TCSANOW, &saved);
    is_raw = FALSE;
    if (takes_escapes)
        (void)!write(STDOUT_FILENO, UNDO_MODES, strlen(UNDO_MODES));
}
