sources += files(
  'seed.c',
)
