#include "cli/command.h"
#include "cli/terminal.h"

static int refuse(const Options *options G_GNUC_UNUSED)
{
    return say_usage("this version cannot do that yet");
}

const Command create_command = {
    .name = "create", .summary = "Not built yet.", .examples = "", .flags = "", .run = refuse
};
