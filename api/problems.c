#include "api/problems.h"

#include "base/text.h"

static void problem_free(gpointer data)
{
    Problem *problem = data;
    g_free(problem->field);
    g_free(problem->message);
    g_free(problem);
}

Problems *problems_new(void)
{
    Problems *problems = g_new0(Problems, 1);
    problems->items = g_ptr_array_new_with_free_func(problem_free);
    return problems;
}

void problems_free(Problems *problems)
{
    g_ptr_array_unref(problems->items);
    g_free(problems->kind);
    g_free(problems->name);
    g_free(problems);
}

void problems_add(Problems *problems, Severity severity, const char *field, const char *format, ...)
{
    if (problems->counts[severity] >= MAX_PROBLEMS)
        return;
    problems->counts[severity]++;

    Problem *problem = g_new(Problem, 1);
    va_list arguments;
    va_start(arguments, format);
    *problem = (Problem){ severity, g_strdup(field), g_strdup_vprintf(format, arguments) };
    va_end(arguments);
    g_ptr_array_add(problems->items, problem);
}

void problems_set_subject(Problems *problems, const char *kind, const char *name)
{
    g_free(problems->kind);
    g_free(problems->name);
    problems->kind = g_strdup(kind);
    problems->name = text_printable(name, "");
}

gboolean problems_have_severity(const Problems *problems, Severity severity)
{
    for (unsigned level = severity; level <= SEVERITY_ERROR; level++)
        if (problems->counts[level])
            return TRUE;
    return FALSE;
}

char *problems_join(const Problems *problems, Severity severity)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < problems->items->len; i++) {
        const Problem *problem = problems->items->pdata[i];
        if (problem->severity >= severity)
            g_string_append_printf(text, "%s%s: %s", text->len ? "; " : "", problem->field,
                                   problem->message);
    }
    return g_string_free(text, FALSE);
}

void problems_tolerate_unsupported(Problems *problems)
{
    for (guint i = 0; i < problems->items->len; i++) {
        Problem *problem = problems->items->pdata[i];
        if (problem->severity == SEVERITY_UNSUPPORTED)
            problem->severity = SEVERITY_WARNING;
    }
    problems->counts[SEVERITY_WARNING] += problems->counts[SEVERITY_UNSUPPORTED];
    problems->counts[SEVERITY_UNSUPPORTED] = 0;
}
