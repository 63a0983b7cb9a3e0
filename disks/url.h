#pragma once

#include "disks/credentials.h"

/* These parse a URL as libcurl does when it connects. */

/* "scheme://host:port" in lower case, or NULL unless it is a valid http or https URL. */
char *url_origin(const char *url);

/* The user name and the password in the URL, if any. */
Credentials url_credentials(const char *url);

/* Where a redirect's `location` leads, or NULL. It never inherits the credentials in `base`. */
char *url_resolve(const char *base, const char *location);
