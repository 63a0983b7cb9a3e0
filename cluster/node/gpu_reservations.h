/* Tracks reservations of free GPUs by class. Classes may overlap, so a reservation is not tied to a
 * device; it is valid as long as every reservation can be given a distinct device. */
#pragma once

#include "base/json.h"

typedef struct GpuReservations GpuReservations;

GpuReservations *gpu_reservations_new(void);
void gpu_reservations_free(GpuReservations *reservations);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuReservations, gpu_reservations_free)

/* All devices must be added before the first reservation. */
void gpu_reservations_add_device(GpuReservations *reservations, const char *class_name,
                                 const char *address);

/* Reserves one GPU of the class. Returns FALSE if that would break an earlier reservation. */
gboolean gpu_reservations_add(GpuReservations *reservations, const char *class_name);

/* Returns how many more GPUs can be reserved in this class, or in total if `class_name` is NULL. */
unsigned gpu_reservations_count_free(const GpuReservations *reservations, const char *class_name);
