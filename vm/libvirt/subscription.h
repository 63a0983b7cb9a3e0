#pragma once

#include "vm/libvirt/connection.h"
#include "vm/state.h"

/* Both are called on the main thread. */
typedef struct {
    void (*domain_changed)(const char *uuid, DomainEvents events, gpointer data);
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
