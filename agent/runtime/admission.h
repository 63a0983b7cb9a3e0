/* Admission control: validates objects before they are stored, sets the fields that the agent owns,
 * and limits the size of the store. */
#pragma once

#include "agent/runtime/runtime.h"
#include "api/problems.h"

/* admit_create and admit_update validate an object and convert it in place to its stored form, but
 * do not store it. Warnings and errors in individual fields go to `problems`. */
gboolean admit_create(const Runtime *runtime, MutableObject object, Problems *problems,
                      GError **error);

/* Afterwards `object` equals `before` if the update changes nothing. */
gboolean admit_update(const Runtime *runtime, AnyObject before, MutableObject object,
                      Problems *problems, GError **error);

/* Only validates the object, and does not check whether its name is taken. `before` may be NULL. */
gboolean admit_check(const Runtime *runtime, AnyObject before, MutableObject object,
                     Problems *problems, GError **error);

/* Runs the checks that apply only to a client's writes, and then admit_update, or admit_create if
 * `before` is NULL. Returns the object to store, or NULL. */
Object *admit_request(const Runtime *runtime, const Object *before, json_t *request,
                      Problems *problems, GError **error);

/* admission_limits.c */

/* Checks a write against the limits on the store's size. They apply to writes by clients and
 * groups, and not to the resulting statuses, events and children. Writes that are needed to stop,
 * migrate or protect a VM are exempt. `before` may be NULL. */
gboolean admit_growth(const Runtime *runtime, AnyObject before, AnyObject after, GError **error);

/* Call after storing a new object. In a full store, a new operation evicts an old, finished one. */
void admit_evict_old_operation(Runtime *runtime, AnyObject object);
