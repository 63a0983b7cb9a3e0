#pragma once

#include "api/object.h"

#define ADDRESS_NAME "virtualMachineIPAddressName"

/* The object that the spec of a machine or an instance names, or NULL. */
const char *address_name_in(const json_t *object);

/* The VirtualMachine that any instance of the class would have. */
json_t *expand_sample_machine(const json_t *class_spec);

/* The objects that an instance is made of: its disks in the guest's order, a Secret if it has user
 * data of its own, and last the VirtualMachine. Reads nothing but its arguments. */
json_t *expand_instance(const json_t *class_spec, const json_t *instance);

char *expand_disk_name(const json_t *instance, const char *suffix);
char *expand_secret_name(const json_t *instance);
