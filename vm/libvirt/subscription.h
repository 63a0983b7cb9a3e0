/* Delivers libvirt's domain events over a long-lived connection, and reports when that connection
 * is lost. */
#pragma once

#include "vm/libvirt/connection.h"
#include "vm/state.h"

/* Both callbacks run on the main thread. */
typedef struct {
    void (*domain_changed)(const char *uuid, DomainEvents events, gpointer data);
    void (*closed)(gpointer data);
    gpointer data;
} ConnectionListener;

typedef struct Subscription Subscription;

/* `listener` must outlive the subscription. */
Subscription *subscription_open(const char *uri, ConnectionListener *listener, GError **error);
gboolean subscription_is_alive(const Subscription *subscription);
void subscription_close(Subscription *subscription);

/* Frees the subscription without closing it, since libvirtd may hang. Only for process exit. */
void subscription_abandon(Subscription *subscription);
