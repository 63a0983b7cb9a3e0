#pragma once

#include "client/client.h"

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

/* `text` NULL leaves `value` alone. A wrong one is reported as a wrong call. */
gboolean flag_parse_boolean(const char *name, const char *text, gboolean *value);

const char *options_socket(const Options *options, const char *otherwise);
Client *options_connect(const Options *options);
const char *options_namespace(const Options *options);

/* Reads a duration such as 90s or 1m30s. A wrong one is reported as a wrong call. */
gboolean options_deadline(const Options *options, const char *fallback, gint64 *deadline_us);

/* Reads --wait, which is true unless it is given. A wrong value is reported as a wrong call. */
gboolean options_wait(const Options *options, gboolean *waits);
