#pragma once

#include <glib.h>

/* These parse a URL as libcurl does when it connects. */

/* "scheme://host:port" in lower case, or NULL unless it is a valid http or https URL. */
char *url_origin(const char *url);

/* Where a redirect's `location` leads, or NULL. */
char *url_resolve(const char *base, const char *location);
