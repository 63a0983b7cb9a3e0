#pragma once

#include "vm/libvirt/connection.h"

/* What an event tells that a later look at the domain cannot. */
typedef enum {
    NEWS_NONE = 0,
    NEWS_KILLED = 1 << 0, /* A signal to QEMU, which libvirt later takes for a poweroff. */
    NEWS_GUEST_OFF = 1 << 1,
    NEWS_DESTROYED = 1 << 2,
    NEWS_WATCHDOG = 1 << 3,
    NEWS_AGENT_UP = 1 << 4,
} DomainNews;

/* Both are called on the main thread. */
typedef struct {
    void (*domain_changed)(const char *uuid, DomainNews news, gpointer data);
    void (*closed)(gpointer data);
    gpointer data;
} ConnectionListener;

/* A connection that reports to `listener`, which must outlive it. */
typedef struct Subscription Subscription;

Subscription *subscription_open(const char *uri, ConnectionListener *listener, GError **error);
gboolean subscription_is_alive(const Subscription *subscription);
void subscription_close(Subscription *subscription);

/* For the end of the process: it does not wait for a libvirtd that may hang. */
void subscription_abandon(Subscription *subscription);
