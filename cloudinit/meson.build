sources += files(
  'cloud_config.c',
  'seed.c',
  'ssh_keys.c',
)
