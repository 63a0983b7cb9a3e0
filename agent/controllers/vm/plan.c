#include "agent/controllers/vm/plan.h"

#include "agent/host/hypervisor.h"
#include "agent/host/indexes.h"

MachinePlan *machine_plan(const Config *config, gboolean kvm, const Vm *vm,
                          const Settings *settings)
{
    g_autofree char *dir = config_machine_dir(config, object_uid(vm));
    PlanHost host = {
        .kvm = kvm,
        .dir = dir,
        .shared_cpus = config->host.shared_cpus,
        .address_bits = cpu_address_bits(kvm),
    };
    return plan_new(vm, settings, &host);
}

MachinePlan *machine_build_plan(const Machine *machine, const Settings *settings)
{
    const HostState *host = machine->ctx->host;
    return machine_plan(host->runtime->config, !host->hypervisor->kvm_blocker, machine->vm,
                        settings);
}

void machine_plan_dedicate_cpus(MachinePlan *plan, const HostState *host, Run *run)
{
    cpu_set_t free_cpus = host->runtime->config->host.dedicated_cpus, cpus;
    g_autoptr(GPtrArray) machines = list_indexed(host->runtime, DEDICATED_CPUS_INDEX);
    for (guint i = 0; i < machines->len; i++) {
        const Vm *other = machines->pdata[i];
        cpu_list_parse(other->status.run.dedicated_cpus, &cpus);
        if (!g_str_equal(object_uid(other), plan->uuid) &&
            g_strcmp0(other->status.run.host_boot_id, host->boot_id) == 0)
            cpu_list_remove(&free_cpus, &cpus);
    }
    plan_dedicate_cpus(plan, free_cpus);

    CPU_ZERO(&cpus);
    for (guint i = 0; i < plan->dedicated_cpus->len; i++)
        CPU_SET(g_array_index(plan->dedicated_cpus, int, i), &cpus);
    text_take(&run->dedicated_cpus, cpu_list_format(&cpus));
}
