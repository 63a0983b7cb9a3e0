sources += files(
  'lease.c',
  'network.c',
  'network_state.c',
  'reservation.c',
  'routes.c',
  'subnet.c',
)
