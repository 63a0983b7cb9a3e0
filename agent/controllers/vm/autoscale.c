#include "agent/controllers/vm/autoscale.h"

#include "agent/controllers/vm/allocation.h"
#include "agent/runtime/events.h"
#include "base/text.h"
#include "model/sizing.h"

#define CONDITION "CoreFractionAutoscaling"

gboolean machine_is_autoscaled(const Machine *machine)
{
    return g_strcmp0(machine->vm->spec.cpu.core_fraction, FRACTION_AUTO) == 0;
}

static gint64 interval_us(const Machine *machine)
{
    return machine->ctx->runtime->config->host.autoscale_interval_s * G_TIME_SPAN_SECOND;
}

gboolean machine_cpu_sample_is_due(Machine *machine)
{
    if (!machine_is_autoscaled(machine) || machine->cache->info.state != DOMAIN_RUNNING)
        return FALSE;
    Backoff wait = { .until_us = machine->cache->cpu_usage.measured_us + interval_us(machine) };
    return !task_is_backing_off(machine->ctx->task, &wait);
}

static gboolean take_sample(Machine *machine)
{
    const DomainInfo *info = &machine->cache->info;
    CpuUsage *usage = &machine->cache->cpu_usage;
    gint64 span_us = info->measured_us - usage->measured_us;
    if (!info->measured_us || span_us < interval_us(machine))
        return FALSE;

    /* CPU nanoseconds per elapsed microsecond equal thousandths of a core. */
    gint64 millicpu = (info->cpu_demand_ns - usage->demand_ns) / span_us;
    gboolean is_valid = usage->demand_ns && millicpu >= 0;
    if (is_valid)
        cpu_samples_add(&usage->samples, (unsigned)MIN(millicpu, CPU_MAX_CORES * 1000));
    usage->measured_us = info->measured_us;
    usage->demand_ns = info->cpu_demand_ns;
    return is_valid;
}

static gboolean has_capacity_for(const Machine *machine, const Settings *running, unsigned percent)
{
    g_autoptr(Settings) settings = typed_dup(running);
    text_take(&settings->cpu.core_fraction, g_strdup_printf("%u%%", percent));
    return machine_check_allocation(machine, running, settings).decision == ALLOCATION_GRANTED;
}

static void set_fraction(Machine *machine, unsigned percent, unsigned recommended,
                         const char *reason, const char *message)
{
    text_take(&machine->status->autoscaled_fraction, g_strdup_printf("%u%%", percent));
    text_take(&machine->status->recommended_resources.cpu.core_fraction,
              g_strdup_printf("%u%%", recommended));
    condition_set(machine->vm, CONDITION, TRUE, reason, message);
}

static unsigned rescale(Machine *machine, const FractionSteps *steps, unsigned current)
{
    const Settings *running = &machine->status->run.settings;
    const CpuSamples *samples = &machine->cache->cpu_usage.samples;
    unsigned wanted =
        fraction_next(steps, settings_cores(running), current, cpu_samples_need(samples));
    unsigned next = MIN(wanted, current);
    for (unsigned i = 0; i < steps->count && steps->percent[i] <= wanted; i++)
        if (steps->percent[i] > current && has_capacity_for(machine, running, steps->percent[i]))
            next = steps->percent[i];

    gboolean was_limited =
        g_strcmp0(OR_EMPTY(condition_find(machine->vm, CONDITION))->reason, "LimitedByHost") == 0;
    if (wanted == current && !was_limited)
        return current;

    g_autofree char *message =
        next < wanted ? g_strdup_printf("%u%%, the most that the host can guarantee; its CPU use "
                                        "and wait time call for %u%%",
                                        next, wanted)
        : next == current ? g_strdup_printf("%u%%, which covers its use", next)
                          : g_strdup_printf("%u%%, from %u%%: it used or waited for %um of CPU",
                                            next, current, samples->millicpu[0]);
    const char *reason = next < wanted    ? "LimitedByHost"
                         : next > current ? "ScaledUp"
                         : next < current ? "ScaledDown"
                                          : "Steady";
    set_fraction(machine, next, wanted, reason, message);
    if (next != current)
        events_record(machine->ctx->runtime, machine->vm, FALSE, reason, message);
    return next;
}

unsigned machine_autoscale(Machine *machine, const ClassMatch *match)
{
    VmStatus *status = machine->status;
    if (!machine_is_autoscaled(machine)) {
        text_set(&status->autoscaled_fraction, NULL);
        typed_clear(&status->recommended_resources);
        condition_remove(machine->vm, CONDITION);
        machine->cache->cpu_usage = (CpuUsage){ 0 };
        return 0;
    }

    gboolean has_new_sample = take_sample(machine);
    unsigned current = (unsigned)text_number_after(status->autoscaled_fraction, "");
    if (!match->allows_size)
        return current;

    FractionSteps steps = fraction_steps(sizing_read(machine->vm, match->class).policy);
    if (!fraction_is_step(&steps, current) ||
        (!typed_is_set(&status->run) && !typed_is_set(&status->allocated))) {
        current = fraction_start(&steps);
        g_autofree char *message =
            g_strdup_printf("%u%%, until its CPU use calls for another fraction", current);
        set_fraction(machine, current, current, "Initial", message);
    } else if (has_new_sample && typed_is_set(&status->run.settings) &&
               !object_is_paused(machine->vm)) {
        current = rescale(machine, &steps, current);
    }
    return current;
}
