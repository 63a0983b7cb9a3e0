/* Expands a DVPInstance and its class into child objects: disks, a Secret and a VirtualMachine. */
#pragma once

#include "api/object.h"

#define ADDRESS_NAME "virtualMachineIPAddressName"

/* Returns the name of the VirtualMachineIPAddress in a VM's or instance's spec, or NULL. */
const char *address_name_in(const json_t *object);

/* Returns the VirtualMachine that an instance of the class would have, with a placeholder name. */
json_t *expand_sample_machine(const json_t *class_spec);

/* Returns an instance's children: its disks in guest order, a Secret if it has inline user data,
 * and last the VirtualMachine. Depends only on its arguments. */
json_t *expand_instance(const json_t *class_spec, const json_t *instance);

char *expand_disk_name(const json_t *instance, const char *suffix);
char *expand_secret_name(const json_t *instance);
