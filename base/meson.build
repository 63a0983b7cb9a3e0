sources += files(
  'clock.c',
  'error.c',
  'file.c',
  'json.c',
  'text.c',
  'timer.c',
  'xml.c',
)
