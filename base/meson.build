sources += files(
  'alarm.c',
  'clock.c',
  'error.c',
  'file.c',
  'json.c',
  'text.c',
)
