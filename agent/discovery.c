#include "agent/discovery.h"

gboolean discovery_answer(const Request *request, Response *response)
{
    if (!g_str_equal(request->path, "/version"))
        return FALSE;
    response->json = json_pack("{s:s}", "gitVersion", "v" DVPNODE_VERSION);
    return TRUE;
}
