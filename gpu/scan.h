/* Reads and monitors the host's PCI functions through udev. It never reads an attribute that takes
 * the device lock, such as sriov_numvfs, because a hung unbind holds that lock. */
#pragma once

#include "gpu/pci.h"

/* Returns every PCI function of the host. */
GPtrArray *scan_functions(void);

/* Returns NULL if the host has no function at `address`. */
PciFunction *scan_function(const char *address);

/* Returns the paths in /dev through which a process can use the function. */
GStrv scan_device_nodes(const PciFunction *function);

/* Calls `changed` on the main loop when a PCI function is added, removed, bound or unbound. */
typedef struct PciMonitor PciMonitor;

PciMonitor *pci_monitor_new(void (*changed)(gpointer data), gpointer data, GError **error);
void pci_monitor_free(PciMonitor *monitor);
