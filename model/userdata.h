#pragma once

#include "api/problems.h"
#include "base/json.h"

enum {
    MAX_SECRET_BYTES = 1024 * 1024,
};

/* cloud-init runs user data once, at a root disk's first boot. This field of the status of a
 * machine or an instance has the digest of what it got then. */
#define FIRST_USER_DATA "firstUserDataDigest"
#define USER_DATA_NOT_APPLIED "UserDataNotApplied"
#define USER_DATA_NOT_APPLIED_MESSAGE                                                              \
    "its user data has changed since its first boot, and user data applies only to a new root "    \
    "disk"
#define USER_DATA_NOT_APPLIED_TIP                                                                  \
    "Make the change in the guest, and revert the user data. New instances get the new user data."

/* `userdata` NULL is the same as empty. */
char *userdata_digest(GBytes *userdata);

/* Whether the machine has booted, and did so first with other user data. */
gboolean userdata_is_new(GBytes *userdata, const json_t *status);

/* The bytes of a cloudInit's userData or userDataBase64, or NULL. */
GBytes *userdata_from_inline(const json_t *cloud_init);

/* The bytes of a Secret's key userData, or NULL. */
GBytes *userdata_from_secret(const json_t *secret);

GBytes *userdata_from_base64(const char *encoded);

/* Checks its size, and warns if cloud-init would ignore it. Never quotes it. It may be NULL. */
void userdata_check(GBytes *userdata, const char *field, Problems *problems);
void userdata_check_text(const json_t *object, const char *field, Problems *problems);

/* For an instance's cloudInit, with its three forms. */
void userdata_check_choice(const json_t *object, const char *field, Problems *problems);
