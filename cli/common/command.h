#pragma once

#include "client/client.h"

enum {
    EXIT_USAGE = 2,
};

/* As the fallback of options_deadline. */
#define NO_TIME_LIMIT "999999h"

/* Everything that the command line can say. A command sees only the flags that it lists. */
typedef struct {
    GStrv arguments;
    GStrv files;
    char *namespace; /* NULL unless it was given. */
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
    const char *arguments; /* NULL if it takes none. */
    const char *summary;
    const char *examples;
    const char *flags;             /* Their long names, with spaces between. */
    const GOptionEntry *own_flags; /* With variables of its own, up to an empty one. */
    int (*run)(const Options *options);
} Command;

extern const Command apply_command, delete_command, describe_command, get_command, image_command,
    inspect_command, logs_command, render_command, restart_command, serve_command, start_command,
    stop_command, validate_command, wait_command, console_command, create_command, explain_command,
    proxy_command, shutdown_command, migrate_command, peer_command, cordon_command,
    uncordon_command, drain_command, scale_command, rollout_command, annotate_command,
    backup_command, restore_command, cluster_command;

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

/* `text` NULL leaves `value` alone. A wrong one is reported as a wrong call. */
gboolean flag_parse_boolean(const char *name, const char *text, gboolean *value);

/* Parses the words after the command's name, and runs it. Returns the exit status. */
int command_run(const Command *command, char **words);

/* options.c */
const char *options_socket(const Options *options, const char *otherwise);
Client *options_connect(const Options *options);
const char *options_namespace(const Options *options);

/* Reads a duration such as 90s or 1m30s. A wrong one is reported as a wrong call. */
gboolean options_deadline(const Options *options, const char *fallback, gint64 *deadline_us);

/* Reads --wait, which is true unless it is given. A wrong value is reported as a wrong call. */
gboolean options_wait(const Options *options, gboolean *waits);
