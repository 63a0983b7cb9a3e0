install_data('dvpnode.socket', install_dir: get_option('unit_dir'))
foreach unit : ['dvpnode.service', 'dvpnode-cluster.service', 'dvpnode-guests.service']
  configure_file(
    input: unit + '.in',
    output: unit,
    configuration: {'bindir': get_option('prefix') / get_option('bindir')},
    install_dir: get_option('unit_dir'),
  )
endforeach

install_data('dvpnode.sysusers', rename: 'dvpnode.conf', install_dir: 'lib/sysusers.d')
install_data('dvpnode.tmpfiles', rename: 'dvpnode.conf', install_dir: 'lib/tmpfiles.d')

# The agent reads this path under any prefix. install_data() would overwrite the host's settings.
meson.add_install_script(
  'sh', '-c',
  'file=$DESTDIR/etc/dvpnode/dvpnode.conf; [ -e "$file" ] || [ -L "$file" ] || install -vD -m 644 "$0" "$file"',
  files('dvpnode.conf'),
)
