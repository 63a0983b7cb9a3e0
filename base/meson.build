sources += files(
  'clock.c',
  'error.c',
  'file.c',
  'json.c',
  'libvirt.c',
  'shared_text.c',
  'text.c',
  'timer.c',
  'xml.c',
)
