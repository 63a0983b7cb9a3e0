/* The instance compares user data itself. If it waited for its machine to, it would pass for up to
 * date in between, and a rollout for complete. */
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
    /* A bootstrap Secret that has expired asks for nothing new. */
    return (userdata || !secret) && userdata_is_new(userdata, status);
}
