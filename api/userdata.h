#pragma once

#include "api/problems.h"
#include "base/json.h"

enum {
    MOST_SECRET_BYTES = 1024 * 1024,
};

/* The bytes of a Secret's key userData, or NULL. */
GBytes *userdata_from_secret(const json_t *secret);

GBytes *userdata_from_base64(const char *encoded);

/* Checks its size, and warns if cloud-init would ignore it. Never quotes it. It may be NULL. */
void userdata_check(GBytes *userdata, const char *field, Problems *problems);
void userdata_check_text(const json_t *object, const char *field, Problems *problems);

/* For an instance's cloudInit, with its three forms. */
void userdata_check_choice(const json_t *object, const char *field, Problems *problems);
