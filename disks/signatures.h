/* Recognizes file types by their magic numbers. */
#pragma once

#include "disks/format.h"

/* Returns the type whose magic number is in a file's first bytes, or NULL. */
const FileType *signatures_match(const guint8 *head, size_t length);
