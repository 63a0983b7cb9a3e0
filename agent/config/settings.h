/* The table of all settings. systemd/dvpnode.conf documents them, which a test checks. */
#pragma once

#include "agent/config/values.h"

/* Stands for every key, in a group whose keys the user chooses. */
#define ANY_KEY "NAME"

typedef struct {
    const char *name; /* "[group] key" */
    size_t offset;    /* Of the field in Config. */
    size_t size;
    gboolean is_string;
    ValueParser *parse;   /* NULL for a string that needs no check. */
    const char *fallback; /* The text to use if the setting is absent or empty. */
    unsigned max;
    gboolean needs_restart;
    const char *variable; /* An environment variable that overrides `fallback`. */
} Setting;

/* Ends with a NULL name. */
extern const Setting config_settings[];

static inline gpointer setting_field(const Setting *setting, const Config *config)
{
    return (char *)config + setting->offset;
}
