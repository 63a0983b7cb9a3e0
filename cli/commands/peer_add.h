/* dvpnode peer add: fetches another host's certificate, has the user verify its fingerprint, and
 * stores it as a Peer. */
#pragma once

#include "cli/common/command.h"

/* Returns the exit status. `host_port` and `fingerprint` are unvalidated user input, and
 * `fingerprint` may be NULL. */
int peer_add(const Options *options, const char *host_port, const char *fingerprint);
