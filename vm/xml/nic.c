#include "vm/xml/nic.h"

#include "vm/xml/pci.h"

static void add_nic(xmlNode *devices, const MachinePlan *plan, const PlanNic *nic)
{
    const char *type = nic->bridge ? "bridge" : "network";
    g_autofree char *device = plan_nic_device(nic);
    xmlNode *node = xml_add(devices, "interface", "type", type, NULL);
    if (nic->mac)
        xml_add(node, "mac", "address", nic->mac, NULL);
    xml_add(node, "source", type, nic->bridge ? nic->bridge : nic->network, NULL);
    xml_add(node, "model", "type", "virtio", NULL);
    xml_add(node, "rom", "enabled", "no", NULL);
    pci_xml_add_address(node, plan, device);
}

void nic_xml_add_all(xmlNode *devices, const MachinePlan *plan)
{
    for (guint i = 0; i < plan->nics->len; i++)
        add_nic(devices, plan, &g_array_index(plan->nics, PlanNic, i));
}
