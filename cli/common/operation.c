#include "cli/common/operation.h"

Operation *operation_new(OperationType type, const Vm *vm)
{
    g_autofree char *verb = g_ascii_strdown(operation_type_name(type), -1);
    Operation *operation = as_operation(object_new(KIND_VM_OPERATION, object_namespace(vm), NULL));
    text_take(&operation->metadata.generate_name, g_strdup_printf("%s-%s-", verb, object_name(vm)));
    text_set(&operation->spec.virtual_machine_name, object_name(vm));
    operation->spec.type = type;
    return operation;
}
