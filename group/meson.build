sources += files(
  'concern.c',
  'member.c',
  'plan.c',
  'plan_gate.c',
  'plan_repair.c',
  'plan_roll.c',
  'plan_scale.c',
  'records.c',
  'report.c',
  'template.c',
  'window.c',
)
