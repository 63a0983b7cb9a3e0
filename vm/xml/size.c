#include "vm/xml/size.h"

static unsigned count_vcpu_slots(const MachinePlan *plan)
{
    return (unsigned)(plan->topology.sockets * plan->topology.cores_per_socket);
}

static void add_memory(xmlNode *domain, const MachinePlan *plan)
{
    if (plan->headroom.memory_slots)
        xml_add_text(domain, "maxMemory", XML_NUMBER(plan->headroom.memory_kib), "slots",
                     XML_NUMBER(plan->headroom.memory_slots), "unit", "KiB", NULL);
    xml_add_text(domain, "memory", XML_NUMBER(plan->memory_kib), "unit", "KiB", NULL);
    if (!plan->hugepage_kib)
        return;

    xmlNode *backing = xml_child(domain, "memoryBacking");
    xml_add(xml_add(backing, "hugepages", NULL), "page", "size", XML_NUMBER(plan->hugepage_kib),
            "unit", "KiB", NULL);
    /* A memfd works without a hugetlbfs mount. */
    xml_add(backing, "source", "type", "memfd", NULL);
}

/* By default, libvirt would fill the first socket before using the next. */
static void spread_over_sockets(xmlNode *domain, const MachinePlan *plan)
{
    CpuTopology topology = plan->topology;
    xmlNode *vcpus = xml_add(domain, "vcpus", NULL);
    for (unsigned socket = 0, slot = 0; socket < topology.sockets; socket++) {
        for (unsigned core = 0; core < topology.cores_per_socket; core++, slot++) {
            gboolean enabled = core * topology.sockets + socket < plan->cores;
            xml_add(vcpus, "vcpu", "id", XML_NUMBER(slot), "enabled", enabled ? "yes" : "no",
                    "hotpluggable", enabled && socket == 0 ? "no" : "yes", NULL);
        }
    }
}

static void add_vcpus(xmlNode *domain, const MachinePlan *plan)
{
    unsigned slots = count_vcpu_slots(plan);
    xml_add_text(domain, "vcpu", XML_NUMBER(slots), "cpuset", plan->host.shared_cpus, "current",
                 slots == plan->cores ? NULL : XML_NUMBER(plan->cores), NULL);
    if (plan->headroom.cores > plan->cores && plan->topology.sockets > 1)
        spread_over_sockets(domain, plan);

    xmlNode *tuning = xml_add(domain, "cputune", NULL);
    xml_add_text(tuning, "shares", XML_NUMBER(plan->cpu_shares), NULL);
    for (guint i = 0; i < plan->dedicated_cpus->len; i++)
        xml_add(tuning, "vcpupin", "vcpu", XML_NUMBER(i), "cpuset",
                XML_NUMBER(g_array_index(plan->dedicated_cpus, int, i)), NULL);
}

static void add_model(xmlNode *domain, const MachinePlan *plan)
{
    /* TCG has no host CPU to pass through. */
    const char *passthrough = plan->host.kvm ? "host-passthrough" : "maximum";
    xmlNode *cpu = xml_add(domain, "cpu", "mode",
                           plan->cpu_model         ? "custom"
                           : plan->cpu_passthrough ? passthrough
                                                   : "host-model",
                           NULL);
    if (plan->cpu_model)
        xml_add_text(cpu, "model", plan->cpu_model, "fallback", "forbid", NULL);
    xml_add(cpu, "topology", "sockets", XML_NUMBER(plan->topology.sockets), "cores",
            XML_NUMBER(plan->topology.cores_per_socket), "threads", "1", NULL);
    for (guint i = 0; i < plan->cpu_features->len; i++)
        xml_add(cpu, "feature", "policy", "require", "name", plan->cpu_features->pdata[i], NULL);

    /* Memory hotplug requires a NUMA cell. */
    g_autofree char *all = g_strdup_printf("0-%u", count_vcpu_slots(plan) - 1);
    if (plan->headroom.memory_slots)
        xml_add(xml_add(cpu, "numa", NULL), "cell", "id", "0", "cpus", all, "memory",
                XML_NUMBER(plan->memory_kib), "unit", "KiB", NULL);
}

void size_xml_add(xmlNode *domain, const MachinePlan *plan)
{
    add_memory(domain, plan);
    add_vcpus(domain, plan);
    add_model(domain, plan);
}
