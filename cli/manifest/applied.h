#pragma once

#include "base/json.h"

/* The object that applying `written` should leave, given the one that is stored, or NULL for none.
 *
 * The file decides all but the metadata. Labels and annotations of other authors stay; those that
 * an earlier apply set and the file has lost go. An annotation remembers which they are. */
json_t *applied_object(const json_t *stored, const json_t *written);
