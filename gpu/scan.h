#pragma once

#include "gpu/pci.h"

/* What udev knows. Nothing here reads an attribute that takes the device's lock, such as
 * sriov_numvfs: an unbind that hangs holds that lock. */

/* Every PCI function of the host. */
GPtrArray *scan_functions(void);

/* NULL if the host has none at this address. */
PciFunction *scan_function(const char *address);

/* The paths in /dev by which a process can use the function. */
GStrv scan_device_nodes(const PciFunction *function);

/* Calls `changed` on the main loop when a PCI function comes, goes or changes its driver. */
typedef struct PciMonitor PciMonitor;

PciMonitor *pci_monitor_new(void (*changed)(gpointer data), gpointer data, GError **error);
void pci_monitor_free(PciMonitor *monitor);
