/* URL helpers, which parse a URL exactly as libcurl does when it connects. */
#pragma once

#include <glib.h>

/* Returns "scheme://host:port" in lower case, or NULL unless `url` is a valid http or https URL. */
char *url_origin(const char *url);

/* Resolves a redirect's `location` against `base`. Returns NULL if either is invalid. */
char *url_resolve(const char *base, const char *location);
