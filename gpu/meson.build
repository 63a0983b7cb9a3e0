sources += files(
  'class.c',
  'eligibility.c',
  'host.c',
  'inventory.c',
  'names.c',
  'pci.c',
  'processes.c',
  'refusal.c',
  'scan.c',
  'sysfs.c',
  'tree.c',
)
