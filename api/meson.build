sources += files(
  'client.c',
  'cpu.c',
  'cpu_list.c',
  'failure.c',
  'formats.c',
  'fraction.c',
  'kinds.c',
  'node_match.c',
  'object.c',
  'patch.c',
  'problems.c',
  'quantity.c',
  'rules.c',
  'schema.c',
  'selector.c',
  'sizing.c',
  'status.c',
  'userdata.c',
  'validate.c',
  'versions.c',
  'wiring.c',
)

generated += import('gnome').compile_resources(
  'resources', 'resources.xml',
  c_name: 'api',
)
