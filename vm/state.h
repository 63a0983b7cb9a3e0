/* The states and events of a libvirt domain, reduced to those that the agent acts on. */
#pragma once

typedef enum {
    DOMAIN_OFF, /* Shut off or not defined. */
    DOMAIN_STARTING,
    DOMAIN_RUNNING,
    DOMAIN_PAUSED,
    DOMAIN_PANICKED,
} DomainState;

/* libvirt loses the reason when libvirtd restarts, or if the domain is not defined. */
typedef enum {
    SHUTOFF_UNKNOWN,
    SHUTOFF_SHUTDOWN,
    SHUTOFF_DESTROYED,
} ShutoffReason;

/* Information that only events provide, and that a later query of the domain cannot. */
typedef enum {
    DOMAIN_EVENT_NONE = 0,
    DOMAIN_EVENT_KILLED = 1 << 0, /* QEMU got a signal; libvirt later reports a poweroff. */
    DOMAIN_EVENT_GUEST_SHUTDOWN = 1 << 1,
    DOMAIN_EVENT_DESTROYED = 1 << 2,
    DOMAIN_EVENT_WATCHDOG = 1 << 3,
    DOMAIN_EVENT_GUEST_AGENT_CONNECTED = 1 << 4,
} DomainEvents;
