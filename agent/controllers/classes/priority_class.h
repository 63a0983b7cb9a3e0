#pragma once

#include "agent/store/store.h"

/* The class of machines that name none, or NULL. */
json_t *priority_class_default(const Store *store);
