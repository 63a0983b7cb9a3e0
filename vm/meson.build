sources += files(
  'accelerator.c',
  'connection.c',
  'domain.c',
  'domain_xml.c',
  'network.c',
  'plan.c',
  'power.c',
  'subnet.c',
  'xml.c',
)
