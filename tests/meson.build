unit_tests = executable(
  'unit-tests',
  'unit/agent/backoff.c',
  'unit/agent/config.c',
  'unit/agent/expand.c',
  'unit/agent/store.c',
  'unit/agent/watch.c',
  'unit/api/cpu.c',
  'unit/api/patch.c',
  'unit/api/quantity.c',
  'unit/api/selector.c',
  'unit/api/status.c',
  'unit/base/json.c',
  'unit/base/text.c',
  'unit/cli/yaml.c',
  'unit/disks/disk.c',
  'unit/gpu/allocate.c',
  'unit/gpu/made_up.c',
  'unit/gpu/wire.c',
  'unit/main.c',
  'unit/vm/accelerator.c',
  'unit/vm/plan.c',
  'unit/vm/power.c',
  'unit/vm/subnet.c',
  dependencies: core,
)
test('unit', unit_tests, protocol: 'tap')

executable('bench-allocate', 'bench/allocate.c', 'unit/gpu/made_up.c', dependencies: core)
