/* Decides which objects to reconcile after a change, and adds them to the work queue. */
#pragma once

#include "agent/runtime/runtime.h"

/* Updates the relations after a write, and enqueues every object that the write may affect. */
void enqueue_for_change(Runtime *runtime, const Object *before, const Object *after);

/* A follower is an object that has a LINK_FOLLOWS link to `target`. */
void enqueue_followers(Runtime *runtime, const char *target);
void enqueue_followers_by_priority(Runtime *runtime, const char *target);
void enqueue_kind(Runtime *runtime, KindId kind);
