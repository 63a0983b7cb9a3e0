sources += files(
  'columns.c',
  'console.c',
  'failure.c',
  'formats.c',
  'kinds.c',
  'object.c',
  'openapi.c',
  'patch.c',
  'patch_operations.c',
  'placeholders.c',
  'problems.c',
  'propagation.c',
  'protobuf.c',
  'quantity.c',
  'schema.c',
  'schema_load.c',
  'selector.c',
  'status.c',
  'versions.c',
  'write_options.c',
)

generated += import('gnome').compile_resources(
  'resources', 'resources.xml',
  c_name: 'api',
)
