sources += files(
  'clock.c',
  'error.c',
  'file.c',
  'json.c',
  'libvirt.c',
  'text.c',
  'timer.c',
  'xml.c',
)
