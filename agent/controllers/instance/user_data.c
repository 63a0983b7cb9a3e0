/* Detects changed user data. The instance does not wait for its VM to do so, because in the
 * meantime it would appear up to date, and a rollout would appear complete. */
#include "agent/controllers/instance/update.h"
#include "model/userdata.h"

#define SECRET_NAME "spec.cloudInit.secretName"

void instance_link_user_data(const json_t *instance, Links *links)
{
    const char *secret = json_text_at(instance, SECRET_NAME);
    if (secret)
        links_add(links, LINK_FOLLOWS,
                  object_key_for(KIND_SECRET, object_namespace(instance), secret));
}

void instance_record_first_user_data(ReconcileContext *ctx)
{
    if (json_at(ctx->status, "discarding"))
        json_put(ctx->status, FIRST_USER_DATA, NULL);
    else if (!json_at(ctx->status, FIRST_USER_DATA))
        json_put_text(ctx->status, FIRST_USER_DATA,
                      json_text_at(instance_find_machine(ctx), "status." FIRST_USER_DATA));
}

gboolean instance_has_new_user_data(const Agent *agent, const json_t *instance,
                                    const json_t *status)
{
    const char *namespace = object_namespace(instance);
    if (!json_at(status, FIRST_USER_DATA))
        return FALSE;
    const char *secret = json_text_at(instance, SECRET_NAME);
    g_autoptr(GBytes) userdata =
        secret ? userdata_from_secret(store_find(agent->store, KIND_SECRET, namespace, secret))
               : userdata_from_inline(json_at(instance, "spec.cloudInit"));
    /* An expired bootstrap Secret does not count as a change. */
    return (userdata || !secret) && userdata_is_new(userdata, status);
}
