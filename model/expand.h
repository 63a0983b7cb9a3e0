/* Expands a DVPInstance and its class into child objects: disks, a Secret and a VirtualMachine. */
#pragma once

#include "api/object.h"

/* Returns the name of the VirtualMachineIPAddress in a VM's or instance's spec, or NULL.
 * The object may be NULL. */
const char *address_name_in(AnyObject any);

/* Returns the VirtualMachine that an instance of the class would have, with a placeholder name. */
Vm *expand_sample_machine(const InstanceClassSpec *class_spec);

/* Returns an instance's children: its disks in guest order, a Secret if it has inline user data,
 * and last the VirtualMachine. Depends only on its arguments. The array owns them. They lack
 * the defaults that admission adds, and empty maps are absent from their JSON. */
GPtrArray *expand_instance(const InstanceClassSpec *class_spec, const Instance *instance);

char *expand_disk_name(const Instance *instance, const char *suffix);
char *expand_secret_name(const Instance *instance);
