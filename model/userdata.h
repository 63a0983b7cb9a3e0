/* Extracts, hashes and validates cloud-init user data. */
#pragma once

#include "api/object.h"
#include "api/problems.h"

enum {
    MAX_SECRET_BYTES = 1024 * 1024,
};

#define USER_DATA_NOT_APPLIED_MESSAGE                                                              \
    "its user data has changed since its first boot, and user data applies only to a new root "    \
    "disk"
#define USER_DATA_NOT_APPLIED_TIP                                                                  \
    "Make the change in the guest, and revert the user data. New instances get the new user data."

/* Returns the SHA-256 in hex. NULL counts as empty. */
char *userdata_digest(GBytes *userdata);

/* cloud-init runs user data only at a root disk's first boot. Checks whether there has been one,
 * with different user data, given the firstUserDataDigest of a VM or instance. */
gboolean userdata_is_new(GBytes *userdata, const char *first_digest);

/* Returns the bytes of a cloudInit's userData or userDataBase64, or NULL. */
GBytes *userdata_from_inline(const CloudInit *cloud_init);

/* Returns the bytes of a Secret's userData key, or NULL. `secret` may be NULL. */
GBytes *userdata_from_secret(const Secret *secret);

GBytes *userdata_from_base64(const char *encoded);

/* Checks the size of `userdata`, which may be NULL, and warns if cloud-init would ignore it. The
 * messages never quote the data. */
void userdata_check(GBytes *userdata, const char *field, Problems *problems);
void userdata_check_text(const char *text, const char *field, Problems *problems);

/* Validates an instance's cloudInit: at most one of userData, userDataBase64 and secretName. */
void userdata_check_choice(const CloudInit *cloud_init, const char *field, Problems *problems);
