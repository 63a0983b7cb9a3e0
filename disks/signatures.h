#pragma once

#include "disks/format.h"

/* The type whose magic number is in a file's first bytes, or NULL. */
const FileType *signatures_match(const guint8 *head, size_t length);
