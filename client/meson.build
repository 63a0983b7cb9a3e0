sources += files(
  'client.c',
  'endpoint.c',
  'keypair.c',
  'relay.c',
  'tls.c',
)
