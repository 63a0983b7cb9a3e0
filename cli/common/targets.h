/* Parses the command-line arguments that select objects, and fetches those objects. A target is a
 * partial object with a kind and a namespace. A target with no name stands for every object that
 * the selector matches. */
#pragma once

#include "api/unstructured.h"
#include "cli/common/command.h"

/* Parses KIND/NAME..., KIND NAME..., KIND[,KIND] or -f FILE, and appends to `targets`. Prints any
 * error, and returns the exit status. */
int targets_parse(const Options *options, json_t *targets);

/* Like targets_parse, for commands that act on objects: a kind with no name needs -l or --all. */
int targets_parse_explicit(const Options *options, json_t *targets);

/* Like targets_parse_explicit, for groups only. The kind is optional, and other kinds in files are
 * skipped. `complaint` completes the error about another kind, as in "cannot be scaled". */
int targets_parse_groups(const Options *options, const char *complaint, json_t *targets);

/* Returns the URL query for -l and for the `fieldSelector` that a nameless target may have. */
char *target_query(const Options *options, const json_t *target);

/* Appends the targets' objects to `objects`. If a fetch fails, prints why and returns FALSE. */
gboolean targets_fetch(Client *client, const Options *options, const json_t *targets,
                       json_t *objects);

/* Like targets_fetch, for a command that does not print the objects. Always sets `objects`. */
gboolean targets_fetch_objects(Client *client, const Options *options, const json_t *targets,
                               GPtrArray **objects);

/* Returns the VM names in the arguments, which are NAME, vm/NAME or instance/NAME. Prints a usage
 * error and returns NULL if they are invalid. */
GStrv targets_machine_names(const Options *options);

/* Like targets_machine_names, for a command that takes exactly one VM. */
char *targets_machine_name(const Options *options);
