/* The table of subcommands, and the parsing of their flags. */
#pragma once

#include "cli/commands/commands.h"

/* NULL-terminated, in the order in which the help lists them. */
extern const Command *const commands[];

const Command *command_by_name(const char *name);

/* Returns the index of the command's name in `words`, or at least `count` if there is none. As with
 * kubectl, options may come before the command. */
int command_find_name(int count, char **words);

/* Returns a new zero-terminated array of the command's flags. Shared flags store into `options`. */
GOptionEntry *command_flags(const Command *command, Options *options);
const GOptionEntry *flag_by_letter(const GOptionEntry *entries, char letter);

/* Checks whether the flag takes =true or =false. As with kubectl, the bare flag means true. */
gboolean flag_is_boolean(const GOptionEntry *flag);

/* Parses the words after the command's name and runs the command. Returns the exit status. */
int command_run(const Command *command, char **words);
