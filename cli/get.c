#include "cli/output.h"
#include "cli/targets.h"
#include "cli/terminal.h"

static int get(const Options *options)
{
    Output output = OUTPUT_TABLE;
    if (!output_parse(options->output, &output))
        return EXIT_USAGE;
    g_autoptr(json_t) targets = json_array();
    int status = targets_parse(options, targets);
    if (status != EXIT_SUCCESS)
        return status;

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(json_t) objects = json_array();
    gboolean fetched = targets_fetch(client, options, targets, objects);
    json_t *first = json_array_get(targets, 0);
    if (fetched || json_array_size(objects))
        output_print(output, objects, json_array_size(targets) == 1 && object_name(first),
                     options->all_namespaces);
    if (fetched && !json_array_size(objects) && output <= OUTPUT_WIDE && !options->ignore_not_found)
        say("Nothing found%s%s.", object_namespace(first) ? " in the namespace " : "",
            object_namespace(first) ? object_namespace(first) : "");
    return fetched ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command get_command = {
    .name = "get",
    .arguments = "KIND[,KIND] [NAME...] | KIND/NAME...",
    .summary = "List or print objects.\n"
               "The kinds are instance, class, vm, vd, vi, cvi, vmclass, sc, secret and event,\n"
               "or their full names. `all` is instance,vm,vd,vi.",
    .examples = "  dvpnode get instances\n"
                "  dvpnode get vm/worker-1 -o yaml\n"
                "  dvpnode get vd -l virtualDiskName=worker-1-boot\n",
    .flags = "filename namespace all-namespaces selector output ignore-not-found socket",
    .run = get,
};
