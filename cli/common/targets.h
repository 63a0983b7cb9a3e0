#pragma once

#include "api/object.h"
#include "cli/common/command.h"

/* What a command line names: KIND/NAME..., KIND NAME..., KIND[,KIND] or -f FILE. Each target is an
 * object with a kind and a namespace. One with no name stands for all that the selector matches.
 * Returns the exit status, and has said what is wrong. */
int targets_parse(const Options *options, json_t *targets);

/* For commands that do something: a kind with no name needs -l or --all. */
int targets_parse_explicit(const Options *options, json_t *targets);

/* The same for groups alone, so the kind may be left out, and what else the files hold is passed
 * over. `blocker` is said of any other kind, as in "cannot be scaled". */
int targets_parse_groups(const Options *options, const char *blocker, json_t *targets);

/* A target with no name may have a `fieldSelector`. This is the query for that and for -l. */
char *target_query(const Options *options, const json_t *target);

/* Adds their objects to `objects`. Returns FALSE if any failed, and has said why. */
gboolean targets_fetch(Client *client, const Options *options, const json_t *targets,
                       json_t *objects);

/* An array of all objects of a kind. `namespace` NULL is every one. */
json_t *targets_list(Client *client, KindId kind, const char *namespace, GError **error);

/* The machines that the arguments name, as NAME, vm/NAME or instance/NAME. NULL for a wrong call,
 * which it has reported. */
GStrv targets_machine_names(const Options *options);

/* The same, for a command that takes one. */
char *targets_machine_name(const Options *options);
