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
    END_UNKNOWN,
    END_SHUT_DOWN,
    END_DESTROYED,
} DomainEnd;

/* What an event tells that a later look at the domain cannot. */
typedef enum {
    NEWS_NONE = 0,
    NEWS_KILLED = 1 << 0, /* A signal to QEMU, which libvirt later takes for a poweroff. */
    NEWS_GUEST_OFF = 1 << 1,
    NEWS_DESTROYED = 1 << 2,
    NEWS_WATCHDOG = 1 << 3,
    NEWS_AGENT_UP = 1 << 4,
} DomainNews;
