#include "model/cpu_list.h"

#include "base/text.h"

gboolean cpu_list_parse(const char *text, cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    if (text_is_empty(text))
        return TRUE;
    if (!text_matches(text, "^[0-9]+(-[0-9]+)?(, *[0-9]+(-[0-9]+)?)*$"))
        return FALSE;

    for (char *at = (char *)text; *at; at += *at == ',') {
        guint64 first = g_ascii_strtoull(at, &at, 10);
        guint64 last = *at == '-' ? g_ascii_strtoull(at + 1, &at, 10) : first;
        if (first > last || last >= CPU_SETSIZE)
            return FALSE;
        for (guint64 cpu = first; cpu <= last; cpu++)
            CPU_SET(cpu, cpus);
    }
    return TRUE;
}

char *cpu_list_format(const cpu_set_t *cpus)
{
    GString *text = g_string_new(NULL);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, cpus))
            continue;
        g_string_append_printf(text, "%s%d", text->len ? "," : "", cpu);
        int first = cpu;
        while (CPU_ISSET(cpu + 1, cpus))
            cpu++;
        if (cpu > first)
            g_string_append_printf(text, "-%d", cpu);
    }
    return g_string_free(text, FALSE);
}

void cpu_list_remove(cpu_set_t *cpus, const cpu_set_t *others)
{
    cpu_set_t shared;
    CPU_AND(&shared, cpus, others);
    CPU_XOR(cpus, cpus, &shared);
}
