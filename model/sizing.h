/* Reads a VM's CPU and memory size, and checks it against its class's sizing policies. */
#pragma once

#include "api/problems.h"
#include "base/json.h"

/* Set on a VM or on its VirtualMachineClass. The VM's value takes precedence. */
#define DEDICATED_ANNOTATION "dvpnode.io/dedicated-cores"
#define HUGEPAGES_ANNOTATION "dvpnode.io/hugepages"

/* A VM's size, with the defaults of its class applied. */
typedef struct {
    const char *path;     /* Where `cpu` and `memory` are in the object. */
    const json_t *policy; /* The sizing policy that covers the core count, or NULL. */
    unsigned cores;
    unsigned percent; /* The core fraction, or 0 for Auto. */
    gint64 memory_bytes;
    gboolean dedicated;
    const char *hugepages; /* "2Mi", "1Gi" or NULL. */
} MachineSize;

typedef enum {
    SIZING_NO_POLICY = 1 << 0,
    SIZING_FRACTION = 1 << 1,
    SIZING_CORES_STEP = 1 << 2,
    SIZING_MEMORY_RANGE = 1 << 3,
    SIZING_MEMORY_STEP = 1 << 4,
    SIZING_PER_CORE_RANGE = 1 << 5,
    SIZING_PER_CORE_STEP = 1 << 6,
    SIZING_DEDICATED = 1 << 7,
    SIZING_HUGEPAGES = 1 << 8,
} SizingRule;

/* `object` is a VirtualMachine or a DVPInstanceClass. `vm_class` may be NULL. The result borrows
 * from both. */
MachineSize sizing_read(const json_t *object, const json_t *vm_class);

/* Adds a problem, naming the nearest allowed size, for each rule that the object violates. Returns
 * those rules as SizingRule flags. */
unsigned sizing_check(const json_t *object, const json_t *vm_class, Severity severity,
                      Problems *problems);

/* Like sizing_check, but returns the problems as one message, or NULL if there are none. */
char *sizing_mismatch(const json_t *object, const json_t *vm_class);

/* Returns the name of the object's VirtualMachineClass. */
const char *sizing_class_name(const json_t *object);

/* Returns a new map of the sizing annotations in the map at `path`, or NULL if it has neither. */
json_t *sizing_pick_annotations(const json_t *object, const char *path);
gboolean sizing_annotations_differ(const json_t *a, const json_t *b, const char *path);

/* Checks that a VirtualMachineClass's policies can be satisfied. */
void sizing_check_policies(const json_t *vm_class, Problems *problems);
