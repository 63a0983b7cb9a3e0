sources += files(
  'window.c',
)
