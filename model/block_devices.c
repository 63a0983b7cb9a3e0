#include "model/block_devices.h"

#include "base/text.h"

gboolean vm_spec_has_device(const Vm *vm, const Kind *kind, const char *name)
{
    list_foreach (reference, &vm->spec.block_device_refs)
        if (reference->kind == kind && text_equal(reference->name, name))
            return TRUE;
    return FALSE;
}

const DeviceClaim *vm_find_device_claim(const VmStatus *status, const Kind *kind, const char *name)
{
    list_foreach (claim, &status->block_device_refs)
        if (claim->kind == kind && text_equal(claim->name, name))
            return claim;
    return NULL;
}
