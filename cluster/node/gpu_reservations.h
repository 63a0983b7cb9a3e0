#pragma once

#include "base/json.h"

/* Free GPUs, and the promises made of them. Classes may overlap, so a promise is tied to no device:
 * it holds while every one can still be given its own. */
typedef struct GpuReservations GpuReservations;

GpuReservations *gpu_reservations_new(void);
void gpu_reservations_free(GpuReservations *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuReservations, gpu_reservations_free)

/* All devices are added before the first promise. */
void gpu_reservations_add_device(GpuReservations *ledger, const char *class_name,
                                 const char *address);

/* Promises one GPU of the class, if that breaks no earlier promise. */
gboolean gpu_reservations_add(GpuReservations *ledger, const char *class_name);

/* How many more could be promised of this class; or with NULL, of all together. */
unsigned gpu_reservations_count_free(const GpuReservations *ledger, const char *class_name);
