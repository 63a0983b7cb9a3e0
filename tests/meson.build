unit_tests = executable(
  'unit-tests',
  run_command('sh', '-c', 'find unit -name \*.c | sort', check: true).stdout().split(),
  dependencies: core,
)
test('unit', unit_tests, protocol: 'tap')

executable('bench-allocate', 'bench/allocate.c', 'unit/gpu/made_up.c', dependencies: core)
