#pragma once

#include "base/json.h"

/* Free GPUs, and the promises made of them. Classes may overlap, so a promise is tied to no device:
 * it holds while every one can still be given its own. */
typedef struct Ledger Ledger;

Ledger *ledger_new(void);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

/* All devices are added before the first promise. */
void ledger_add_device(Ledger *ledger, const char *class_name, const char *address);

/* Promises one GPU of the class, if that breaks no earlier promise. */
gboolean ledger_promise(Ledger *ledger, const char *class_name);

/* How many more could be promised of this class; or with NULL, of all together. */
unsigned ledger_count_spare(const Ledger *ledger, const char *class_name);
