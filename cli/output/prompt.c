#include "cli/output/prompt.h"

#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

gboolean prompt_is_possible(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

gboolean prompt_confirm(const char *question, GError **error)
{
    g_autofree char *printable = text_printable(question, "");
    char answer[64] = "";
    /* Discard any input that was typed before the question appeared. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    (void)fprintf(stderr, "%s [y/N] ", printable);
    if (!fgets(answer, sizeof answer, stdin))
        (void)fputc('\n', stderr);
    return text_matches(g_strstrip(answer), "^(?i:y|yes)$") ||
           fail(error, ERROR_FAILED, "the answer was not yes, so nothing has changed");
}
