# The outputs are directories, so that a new command needs no line here.
custom_target(
  'manual',
  input: ['dvpnode.1.in', 'dvpnode.conf.5.in', '../systemd/dvpnode.conf'],
  output: ['man1', 'man5'],
  command: [
    executable('write-manual', '../cli/manual.c', dependencies: core),
    '@INPUT@',
    '@OUTDIR@',
  ],
  install: true,
  install_dir: get_option('mandir'),
)
