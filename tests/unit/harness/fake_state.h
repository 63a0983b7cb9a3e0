/* What fake_libvirt.c shares with fake_driver.c. */
#pragma once

#include "base/timer.h"
#include "tests/unit/harness/fake_libvirt.h"

/* libvirt's own test driver, so that callers have a real connection to close. */
#define TEST_URI "test:///default"

typedef struct {
    GMutex lock;
    virConnect *connection;
    GHashTable *domains;      /* By UUID. Those that are off and undefined stay here too. */
    GHashTable *reservations; /* The address of each MAC. */
    GHashTable *leases;
    gboolean is_down;
    ConnectionListener *subscriber;
    FileListener *file_listener;
    GQueue events;
    gboolean leases_changed;
    Timer *timer; /* Runs the guests, and delivers the events. */
} FakeState;

extern FakeState fake;

/* Returns NULL unless the domain is defined or running. */
FakeDomain *fake_find(const char *uuid);
void fake_send_event(const FakeDomain *domain, DomainEvents events);
void fake_check_nothing_is_shared(const FakeDomain *domain);
void fake_power_on(FakeDomain *domain, gboolean boots);
void fake_power_off(FakeDomain *domain, ShutoffReason reason, DomainEvents events);
void fake_set_state(FakeDomain *domain, DomainState state, gboolean io_error);
