#pragma once

/* The states and events of a libvirt domain, as the power rules see them. */

typedef enum {
    DOMAIN_OFF, /* Or not defined. */
    DOMAIN_STARTING,
    DOMAIN_RUNNING,
    DOMAIN_PAUSED,
    DOMAIN_PANICKED,
} DomainState;

/* libvirt forgets it when it restarts, and with a domain that is not defined. */
typedef enum {
    SHUTOFF_UNKNOWN,
    SHUTOFF_SHUTDOWN,
    SHUTOFF_DESTROYED,
} ShutoffReason;

/* What an event tells that a later look at the domain cannot. */
typedef enum {
    DOMAIN_EVENT_NONE = 0,
    DOMAIN_EVENT_KILLED = 1 << 0, /* A signal to QEMU, which libvirt later takes for a poweroff. */
    DOMAIN_EVENT_GUEST_SHUTDOWN = 1 << 1,
    DOMAIN_EVENT_DESTROYED = 1 << 2,
    DOMAIN_EVENT_WATCHDOG = 1 << 3,
    DOMAIN_EVENT_AGENT_CONNECTED = 1 << 4,
} DomainEvents;
