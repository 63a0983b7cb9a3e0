#pragma once

#include "base/json.h"

/* The bytes of a Secret's key userData, or NULL. */
GBytes *userdata_from_secret(const json_t *secret);

GBytes *userdata_from_base64(const char *encoded);

/* Why cloud-init would ignore this user data, or NULL if it would not. Never quotes it. */
const char *userdata_warning(GBytes *userdata);
