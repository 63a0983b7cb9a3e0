#pragma once

#include "agent/apiserver/routes.h"
#include "agent/http/daemon.h"

/* From a Response to what libmicrohttpd sends. */

/* `problems` may be NULL in these. */
Response response_of_error(const GError *error, const Problems *problems);

/* Turns `json` into `bytes`. */
void response_print(Response *response);
void response_clear(Response *response);

/* Takes over what the response holds. */
enum MHD_Result reply_send(HttpDaemon *streams, struct MHD_Connection *connection,
                           Response *response, const Problems *problems, gboolean hangs_up);

/* Answers a new connection before it has asked, and hangs up. */
void reply_reject_connection(int socket, const GError *error);
