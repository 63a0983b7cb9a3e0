/* Builds VirtualMachineOperations. */
#pragma once

#include "api/object.h"

/* The agent completes the name, which starts with the type and the VM's name. */
Operation *operation_new(OperationType type, const Vm *vm);
