sources += files(
  'clock.c',
  'error.c',
  'file.c',
  'json.c',
  'libvirt.c',
  'queue.c',
  'retry.c',
  'shared_text.c',
  'text.c',
  'timer.c',
  'xml.c',
)
