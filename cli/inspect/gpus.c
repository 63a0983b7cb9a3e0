/* The output formats of `dvpnode inspect gpus`. */
#include <stdio.h>

#include "api/quantity.h"
#include "cli/inspect/inspect.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "gpu/class.h"
#include "gpu/tree.h"

/* An NVSwitch can only be assigned together with the other NVSwitches in its IOMMU group. */
static GpuBlocker *find_blocker(GpuView view, const PciFunction *function)
{
    if (pci_is_gpu(function))
        return gpu_find_blocker(function, view.uses);
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    gpu_add_card(functions, function);
    for (guint i = 0; i < function->group->len; i++)
        if (pci_is_nvswitch(function->group->pdata[i]))
            gpu_add_card(functions, function->group->pdata[i]);
    return gpu_find_functions_blocker(functions, view.uses);
}

static const char *owner_of(GpuView view, const PciFunction *function)
{
    return gpu_uses_find(view.uses, USE_MACHINE, function->address);
}

static void add_bars(ReportedBarList *bars, const PciFunction *function)
{
    static const char *const words[] = {
        [BAR_IO] = "IO", [BAR_MEM32] = "Memory32", [BAR_MEM64_PREFETCH] = "Memory64"
    };
    for (int i = 0; i < PCI_BAR_COUNT; i++) {
        PciBar bar = function->bars[i];
        if (bar.kind != BAR_UNUSED)
            list_append(
                bars,
                &(ReportedBar){ .index = i, .type = words[bar.kind], .bytes = (gint64)bar.bytes });
    }
}

static void add_functions(ReportedGpuList *items, GpuView view, const GPtrArray *functions)
{
    for (guint i = 0; i < functions->len; i++) {
        const PciFunction *each = functions->pdata[i];
        g_autoptr(GpuBlocker) blocker = find_blocker(view, each);
        g_autoptr(TextList) companions = pci_addresses(each->companions);
        const ReportedGpu described = {
            .address = each->address,
            .pci_id = each->id,
            .name = each->name,
            .manufacturer = each->manufacturer,
            .numa_node = each->numa_node,
            .driver = each->driver,
            .function = gpu_function_name(pci_function_type(each)),
            .physical_function = each->physical_function,
            .companions = *companions,
            .available = !blocker,
            .state = gpu_state_name(blocker),
            .owner = owner_of(view, each),
            .reason = blocker ? blocker->message : NULL,
            .tip = blocker ? blocker->tip : NULL,
        };
        ReportedGpu *item = list_append(items, &described);
        if (each->iommu_group != PCI_UNKNOWN)
            optional_set(item, iommu_group, each->iommu_group);
        for (char **bridge = each->bridges; *bridge; bridge++)
            texts_add(&item->path, *bridge);
        add_bars(&item->bars, each);
    }
}

GpuReport *inspect_gpus_report(GpuView view)
{
    GpuReport *report = g_new0(GpuReport, 1);
    add_functions(&report->items, view, view.inventory->gpus);
    add_functions(&report->nv_switches, view, view.inventory->nvswitches);
    return report;
}

/* pci.ids does not list every NVSwitch. */
static const char *model_of(const PciFunction *function)
{
    return pci_is_nvswitch(function) ? "NVSwitch" : function->name;
}

static void add_number(Table *table, int number)
{
    g_autofree char *text = number == PCI_UNKNOWN ? NULL : g_strdup_printf("%d", number);
    table_add_cell(table, text);
}

static void add_details(Table *table, const PciFunction *function)
{
    guint64 largest_bytes = 0;
    for (size_t i = 0; i < PCI_BAR_COUNT; i++)
        largest_bytes = MAX(largest_bytes, function->bars[i].bytes);
    g_autofree char *largest = largest_bytes ? quantity_format((gint64)largest_bytes) : NULL;
    g_autoptr(TextList) addresses = pci_addresses(function->companions);
    g_autofree char *companions = texts_join(addresses, ",");
    table_add_cell(table, gpu_function_name(pci_function_type(function)));
    table_add_cell(table, largest);
    table_add_cell(table, companions);
}

static void print_blocker(const PciFunction *function, const GpuBlocker *blocker,
                          const GpuBlocker *next)
{
    print_line("%s: %s.", function->address, blocker->message);
    if (!next || !g_str_equal(next->tip, blocker->tip))
        print_line("  %s", blocker->tip);
}

/* Skips the cards that a VM holds, since the table already shows their owner. */
static void print_blockers(GpuView view, const GPtrArray *cards)
{
    g_autoptr(GpuBlocker) last = NULL;
    const PciFunction *last_function = NULL;
    for (guint i = 0; i < cards->len; i++) {
        g_autoptr(GpuBlocker) blocker = find_blocker(view, cards->pdata[i]);
        if (!blocker || blocker->state == GPU_HELD)
            continue;
        if (last)
            print_blocker(last_function, last, blocker);
        else
            printf("\n");
        gpu_blocker_free(last);
        last = g_steal_pointer(&blocker);
        last_function = cards->pdata[i];
    }
    if (last)
        print_blocker(last_function, last, NULL);
}

void inspect_gpus_table(GpuView view, gboolean wide)
{
    static const char *const headings[] = { "ADDRESS",  "ID",          "NAME",      "NUMA",
                                            "GROUP",    "DRIVER",      "STATE",     "OWNER",
                                            "FUNCTION", "LARGEST-BAR", "COMPANIONS" };
    g_autoptr(GPtrArray) cards = gpu_inventory_cards(view.inventory);
    g_autoptr(Table) table = table_new();
    table_add_row(table);
    for (size_t i = 0; i < G_N_ELEMENTS(headings) - (wide ? 0 : 3); i++)
        table_add_cell(table, headings[i]);
    for (guint i = 0; i < cards->len; i++) {
        const PciFunction *card = cards->pdata[i];
        g_autoptr(GpuBlocker) blocker = find_blocker(view, card);
        table_add_row(table);
        table_add_cell(table, card->address);
        table_add_cell(table, card->id);
        table_add_cell(table, model_of(card));
        add_number(table, card->numa_node);
        add_number(table, card->iommu_group);
        table_add_cell(table, card->driver);
        table_add_cell(table, gpu_state_name(blocker));
        table_add_cell(table, owner_of(view, card));
        if (wide)
            add_details(table, card);
    }
    table_print(table, "");
    print_blockers(view, cards);
}

static char *label_of(GpuView view, const GpuTree *branch)
{
    static const char *const words[] = {
        [TREE_PORT] = "port", [TREE_SWITCH] = "switch", [TREE_ROOT_BUS] = "root bus"
    };
    const PciFunction *first = branch->first;
    if (branch->kind == TREE_NUMA_NODE)
        return first->numa_node == PCI_UNKNOWN ? g_strdup("No NUMA node")
                                               : g_strdup_printf("NUMA node %d", first->numa_node);
    if (branch->kind != TREE_DEVICE)
        return g_strdup_printf("%s %s", words[branch->kind], branch->address);
    g_autoptr(GpuBlocker) blocker = find_blocker(view, first);
    const char *owner = owner_of(view, first);
    return g_strdup_printf("%s  %s  %s%s%s", first->address, model_of(first),
                           gpu_state_name(blocker), owner ? "  " : "", owner ? owner : "");
}

static void print_branch(GpuView view, const GpuTree *branch, const char *prefix,
                         const char *indent)
{
    g_autofree char *label = label_of(view, branch);
    print_line("%s%s", prefix, label);
    for (guint i = 0; i < branch->children->len; i++) {
        gboolean last = i + 1 == branch->children->len;
        g_autofree char *child_prefix = g_strconcat(indent, last ? "└─ " : "├─ ", NULL);
        g_autofree char *child_indent = g_strconcat(indent, last ? "   " : "│  ", NULL);
        print_branch(view, branch->children->pdata[i], child_prefix, child_indent);
    }
}

void inspect_gpus_tree(GpuView view)
{
    g_autoptr(GPtrArray) cards = gpu_inventory_cards(view.inventory);
    g_autoptr(GpuTree) tree = gpu_tree_new(cards);
    for (guint i = 0; i < tree->children->len; i++)
        print_branch(view, tree->children->pdata[i], "", "");
}

void inspect_gpus_suggest(const GpuInventory *inventory, GStrv reserved, gboolean as_json)
{
    g_autoptr(GPtrArray) usable = gpu_list_usable(inventory, reserved);
    if (!usable->len)
        say("No GPU of this host can be assigned. For the reasons, run: dvpnode inspect gpus");
    g_autoptr(GPtrArray) suggested = gpu_class_suggest(usable);
    g_autoptr(json_t) classes = json_array();
    for (guint i = 0; i < suggested->len; i++)
        json_array_append_new(classes, object_to_json(suggested->pdata[i]));
    if (as_json) {
        output_print(OUTPUT_JSON, classes, FALSE, FALSE);
        return;
    }
    size_t i;
    json_t *class;
    json_array_foreach (classes, i, class) {
        printf("%s", i ? "---\n" : "");
        output_print_value(OUTPUT_YAML, class);
    }
}
