#pragma once

/* The table of subcommands, and the parsing of their flags. */

#include "cli/commands/commands.h"

/* In the order of the help, up to a NULL. */
extern const Command *const commands[];

const Command *command_by_name(const char *name);

/* As with kubectl, options may come before the command. Returns the index of its name, which is
 * `count` or more if there is none. */
int command_find_name(int count, char **words);

/* All of its flags, up to an empty one. Those that commands share store into `options`. */
GOptionEntry *command_flags(const Command *command, Options *options);
const GOptionEntry *flag_by_letter(const GOptionEntry *entries, char letter);

/* Such a flag takes =true or =false, and as with kubectl a bare one is true. */
gboolean flag_is_boolean(const GOptionEntry *flag);

/* Parses the words after the command's name, and runs it. Returns the exit status. */
int command_run(const Command *command, char **words);
