#pragma once

#include <glib.h>

/* Which host owns a machine that moves. Each side stores its step before it acts on it or tells of
 * it. Ownership passes at one instant: when the target stores STEP_STARTING.
 *
 * A target with no record answers that it never took the machine. That is true, because it keeps
 * the record of one that it took until the source has said that it will not ask again. */

typedef enum {
    STEP_SETTLED, /* Also where there is no record. */

    STEP_SENDING,      /* The source's guest runs on while it is copied. */
    STEP_HANDING_OVER, /* It stands still, and the target may have taken it. */
    STEP_LEAVING,      /* The target has; the source's QEMU is ended. */
    STEP_REMOVING,     /* The source's objects and files go. */
    STEP_CLOSING,      /* The target is told to forget. */
    STEP_RESUMING,     /* The target never will; the guest goes on. */
    STEP_RESETTING,    /* A fenced target may have run it, so its memory here is stale. */
    STEP_RECALLING,    /* The target is told once. If it misses that, silence tells it. */

    STEP_RECEIVING,
    STEP_STARTING,
    STEP_ARRIVED,
    STEP_DISCARDING, /* The target's QEMU, which never ran, is ended. */
    STEP_CLEARING,   /* The target's objects and files go. */
    STEP_COUNT,
} Step;

typedef enum {
    ON_BEGIN,
    ON_COPIED,  /* All is sent, and the source's guest stands still. */
    ON_GIVE_UP, /* A failure, a cancellation, a silent peer, or a restart of the agent. */
    ON_DONE,    /* The step's own work is. */
    ON_FENCED,

    /* What the target hears. A commit counts only once the target has all of the machine. */
    ON_OFFER,
    ON_COMMIT,
    ON_ABORT,
    ON_FORGET,

    /* What it answers. */
    ON_OPEN,
    ON_TAKEN,
    ON_REFUSED,
    ON_GONE,
    ON_COUNT,
} CustodyEvent;

/* An event that means nothing in a step leaves it as it is. */
Step custody_next(Step step, CustodyEvent event);

/* The answer of a target that is in this step after what it has heard. */
CustodyEvent custody_answer(Step step);

/* Whether the machine's objects on this side are kept from their reconcilers, and so from starting
 * and from deletion. */
gboolean custody_holds_parts(Step step);

/* Whether this side's objects and files of the machine are to go. */
gboolean custody_drops_parts(Step step);

const char *custody_step_name(Step step);
Step custody_step_named(const char *name);

/* For answers alone. An unknown name is ON_OPEN. */
const char *custody_answer_name(CustodyEvent answer);
CustodyEvent custody_answer_named(const char *name);
