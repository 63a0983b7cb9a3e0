sources += files(
  'client.c',
  'cpu.c',
  'failure.c',
  'formats.c',
  'kinds.c',
  'object.c',
  'patch.c',
  'problems.c',
  'quantity.c',
  'rules.c',
  'schema.c',
  'selector.c',
  'status.c',
  'userdata.c',
  'validate.c',
  'wiring.c',
)

generated += import('gnome').compile_resources(
  'resources', 'resources.xml',
  c_name: 'api',
)
