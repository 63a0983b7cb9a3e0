sources += files(
  'plan.c',
  'plan_gate.c',
  'plan_repair.c',
  'plan_roll.c',
  'plan_scale.c',
  'records.c',
  'window.c',
)
