/* dvpnode backup and restore: save and restore the agent's database. */
#include "agent/recovery/backup.h"
#include "agent/controllers.h"
#include "cli/commands/commands.h"
#include "cli/output/terminal.h"

static gboolean is_empty;

static const GOptionEntry restore_flags[] = {
    { "empty", 0, 0, G_OPTION_ARG_NONE, &is_empty,
      "Create a new database that contains only the disks and images, without a backup", NULL },
    { 0 },
};

static guint count_arguments(const Options *options)
{
    return options->arguments ? g_strv_length(options->arguments) : 0;
}

static int back_up(const Options *options)
{
    if (count_arguments(options) != 1 || g_str_equal(options->arguments[0], "-"))
        return say_usage("it takes the name of the file to write");
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(options->config, &error);
    if (!config || !backup_save(config, options->arguments[0], &error))
        return say_failure(error);
    print_line("saved the database to %s; it has Secrets, and no disks", options->arguments[0]);
    return EXIT_SUCCESS;
}

static int restore(const Options *options)
{
    if (count_arguments(options) != !is_empty)
        return say_usage("it takes either a backup's file or --empty");
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Config) config = config_load(options->config, &error);
    if (!config || !backup_restore(config, &agent_controllers,
                                   is_empty ? NULL : options->arguments[0], notes, &error))
        return say_failure(error);
    for (guint i = 0; i < notes->len; i++)
        print_line("%s", (char *)notes->pdata[i]);
    print_line("restored; start the agent");
    return EXIT_SUCCESS;
}

const Command backup_command = {
    .name = "backup",
    .arguments = "FILE",
    .summary = "Save a copy of the agent's database.\n"
               "The agent may be running. The copy has all objects and Secrets, but no disk data.\n"
               "An existing backup with the same name is replaced.",
    .examples = "  dvpnode backup /var/backups/dvpnode.db\n",
    .flags = "config",
    .run = back_up,
};

const Command restore_command = {
    .name = "restore",
    .arguments = "[FILE]",
    .summary = "Replace a lost or damaged database with a backup.\n"
               "Stop the agent first. Guests keep running, and no file is deleted.\n"
               "The command prints what was created or deleted since the backup.",
    .examples = "  dvpnode restore /var/backups/dvpnode.db\n"
                "  dvpnode restore --empty\n",
    .flags = "config",
    .own_flags = restore_flags,
    .run = restore,
};
