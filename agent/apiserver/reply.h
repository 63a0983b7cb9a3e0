/* Sends a Response through libmicrohttpd. */
#pragma once

#include "agent/apiserver/routes.h"
#include "agent/http/daemon.h"

/* `problems` may be NULL, here and in reply_send. */
Response response_of_error(const GError *error, const Problems *problems);

/* Serializes `json` into `bytes`. */
void response_print(Response *response);
void response_clear(Response *response);

/* Takes ownership of the response's members. */
enum MHD_Result reply_send(HttpDaemon *http, struct MHD_Connection *connection, Response *response,
                           const Problems *problems, gboolean close_connection);

/* Sends a 429 on a new connection without reading its request, and shuts the connection down. */
void reply_reject_connection(int socket, const GError *error);
