#include "cli/command.h"
#include "cli/terminal.h"

static int refuse(const Options *options G_GNUC_UNUSED)
{
    return say_usage("this version cannot do that yet");
}

const Command proxy_command = {
    .name = "proxy", .summary = "Not built yet.", .examples = "", .flags = "", .run = refuse
};
