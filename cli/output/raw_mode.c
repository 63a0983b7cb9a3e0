#include "cli/output/raw_mode.h"

#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "cli/output/screen.h"

/* Resets the modes that a guest may leave set: the alternate screen, colours, line drawing, a
 * hidden cursor, no wrapping, bracketed paste, application key codes, mouse and focus reports, and
 * the scrolling region. The cursor is saved and restored, since resetting the region moves it. */
#define RESET_MODES                                                                                \
    "\033[?1047l\033[0m\033(B\017\033[?25h\033[?7h\033[?2004l\033[?1l\033>"                        \
    "\033[?1000l\033[?1002l\033[?1003l\033[?1004l\033[?1006l\0337\033[r\0338"

static struct termios saved, raw;
static volatile sig_atomic_t is_raw;
static gboolean supports_escapes;

/* A background job that changes the terminal's settings is stopped, and could then not exit. */
static gboolean has_terminal(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return is_raw && (foreground < 0 || foreground == getpgrp());
}

static void on_fatal_signal(int number)
{
    raw_mode_leave();
    (void)raise(number);
}

/* Reapplies raw mode, since the shell resets the terminal while the process is stopped. */
static void resume(int number G_GNUC_UNUSED)
{
    if (has_terminal())
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

void raw_mode_enter(void)
{
    static const int fatal_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM,
                                         SIGUSR1, SIGUSR2, SIGABRT, SIGSEGV, SIGBUS,  SIGXFSZ };
    if (tcgetattr(STDIN_FILENO, &saved) != 0)
        return;
    raw = saved;
    cfmakeraw(&raw);
    supports_escapes = screen_supports_escapes(STDOUT_FILENO);
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++)
        sigaction(fatal_signals[i],
                  &(struct sigaction){ .sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND },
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
    if (supports_escapes)
        (void)!write(STDOUT_FILENO, RESET_MODES, strlen(RESET_MODES));
}
