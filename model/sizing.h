/* Reads a VM's CPU and memory size, and checks it against its class's sizing policies. */
#pragma once

#include "api/object.h"
#include "api/problems.h"

/* Set on a VM or on its VirtualMachineClass. The VM's value takes precedence. */
#define DEDICATED_ANNOTATION "dvpnode.io/dedicated-cores"
#define HUGEPAGES_ANNOTATION "dvpnode.io/hugepages"

/* A VM's size, with the defaults of its class applied. */
typedef struct {
    const char *path;           /* Where `cpu` and `memory` are in the object. */
    const SizingPolicy *policy; /* The sizing policy that covers the core count, or NULL. */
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
MachineSize sizing_read(AnyObject object, const VmClass *vm_class);

/* Adds a problem, naming the nearest allowed size, for each rule that the object violates. Returns
 * those rules as SizingRule flags. */
unsigned sizing_check(AnyObject object, const VmClass *vm_class, Severity severity,
                      Problems *problems);

/* Like sizing_check, but returns the problems as one message, or NULL if there are none. */
char *sizing_mismatch(AnyObject object, const VmClass *vm_class);

/* Returns the name of the object's VirtualMachineClass. */
const char *sizing_class_name(AnyObject object);

/* Sets the sizing annotations of `annotations` in `picked`. */
void sizing_pick_annotations(TextMap *picked, const TextMap *annotations);
gboolean sizing_annotations_differ(const TextMap *a, const TextMap *b);

/* Checks that a VirtualMachineClass's policies can be satisfied. */
void sizing_check_policies(const VmClass *vm_class, Problems *problems);
