sources += files(
  'client.c',
  'endpoint.c',
  'keypair.c',
  'objects.c',
  'relay.c',
  'tls.c',
)
