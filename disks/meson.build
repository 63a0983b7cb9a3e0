sources += files(
  'disk.c',
  'fetch.c',
  'format.c',
  'image.c',
  'qemu_img.c',
)
