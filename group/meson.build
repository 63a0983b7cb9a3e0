sources += files(
  'actions.c',
  'finding.c',
  'goal.c',
  'member.c',
  'plan.c',
  'plan_gate.c',
  'plan_repair.c',
  'plan_rollout.c',
  'plan_scale.c',
  'report.c',
  'template.c',
  'window.c',
)
