install_data(
  'dvpnode.bash',
  rename: 'dvpnode',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
install_data('dvpnode.zsh', rename: '_dvpnode', install_dir: get_option('zsh_dir'))
