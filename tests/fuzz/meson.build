targets = ['manifest', 'patch', 'quantity', 'routes', 'schema', 'selector']
foreach name : targets
  if get_option('fuzz')
    executable('fuzz-' + name, name + '.c', dependencies: core, link_args: '-fsanitize=fuzzer')
  else
    static_library('fuzz-' + name, name + '.c', dependencies: core)
  endif
endforeach
