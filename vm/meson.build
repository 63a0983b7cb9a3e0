sources += files(
  'accelerator.c',
  'connection.c',
  'domain.c',
  'domain_xml.c',
  'hostdevs.c',
  'network.c',
  'plan.c',
  'power.c',
  'subnet.c',
  'wiring_xml.c',
  'xml.c',
)
