calls = custom_target(
  input: [files('list_calls.py'), core_library],
  output: ['calls.h', 'calls.options'],
  command: [find_program('python3'), '@INPUT@', '@OUTPUT@'],
)
executable(
  'dvpnode-crashing', 'points.c', calls[0],
  objects: dvpnode.extract_all_objects(recursive: false),
  dependencies: core,
  link_args: '-Wl,@' + calls[1].full_path(),
  link_depends: calls[1],
)
