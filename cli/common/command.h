/* Defines a subcommand, and reads the flags that subcommands share. */
#pragma once

#include "client/client.h"

/* The `fallback` of options_deadline for a command that waits indefinitely by default. */
#define NO_TIME_LIMIT "999999h"

/* The parsed command line. Only the flags listed in Command.flags can be set. */
typedef struct {
    GStrv arguments;
    GStrv files;
    char *namespace; /* NULL unless -n was given. */
    char *selector;
    char *output;
    char *socket;
    char *config;
    char *kubeconfig;
    char *condition;
    char *timeout;
    char *wait;
    char *cascade;
    char *sha256;
    char *to;
    int tail;
    gboolean all;
    gboolean all_namespaces;
    gboolean dry_run;
    gboolean force;
    gboolean ignore_not_found;
    gboolean raw;
    gboolean tree;
    gboolean suggest_classes;
} Options;

typedef struct {
    const char *name;
    const char *arguments; /* NULL if the command takes no arguments. */
    const char *summary;
    const char *examples;
    const char *flags;             /* Long names of shared flags, separated by spaces. */
    const GOptionEntry *own_flags; /* Flags not in Options. An empty entry ends the list. */
    int (*run)(const Options *options);
} Command;

/* Leaves `value` unchanged if `text` is NULL. Prints a usage error if `text` is invalid. */
gboolean flag_parse_boolean(const char *name, const char *text, gboolean *value);

const char *options_socket(const Options *options, const char *fallback);
Client *options_connect(const Options *options);
const char *options_namespace(const Options *options);

/* Parses --timeout, a duration such as 90s or 1m30s. Prints a usage error if it is invalid. */
gboolean options_deadline(const Options *options, const char *fallback, gint64 *deadline_us);

/* Parses --wait, which defaults to true. Prints a usage error if it is invalid. */
gboolean options_wait(const Options *options, gboolean *waits);
