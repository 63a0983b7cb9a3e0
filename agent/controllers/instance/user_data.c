/* Detects changed user data. The instance does not wait for its VM to do so, because in the
 * meantime it would appear up to date, and a rollout would appear complete. */
#include "agent/controllers/instance/update.h"
#include "model/userdata.h"

void instance_link_user_data(const Instance *instance, Links *links)
{
    const char *secret = instance->spec.cloud_init.secret_name;
    if (secret)
        links_add(links, LINK_FOLLOWS,
                  object_key_for(KIND_SECRET, object_namespace(instance), secret));
}

void instance_record_first_user_data(ReconcileContext *ctx)
{
    InstanceStatus *status = &ctx->instance->status;
    const Vm *vm = instance_find_machine(ctx);
    if (status->has_discarding)
        text_set(&status->first_user_data_digest, NULL);
    else if (vm && !status->first_user_data_digest)
        text_set(&status->first_user_data_digest, vm->status.first_user_data_digest);
}

gboolean instance_has_new_user_data(const Runtime *runtime, const Instance *instance)
{
    const char *first_digest = instance->status.first_user_data_digest;
    const char *namespace = object_namespace(instance),
               *secret = instance->spec.cloud_init.secret_name;
    if (!first_digest)
        return FALSE;
    g_autoptr(GBytes) userdata =
        secret ? userdata_from_secret(
                     as_secret(store_find(runtime->store, KIND_SECRET, namespace, secret)))
               : userdata_from_inline(&instance->spec.cloud_init);
    /* An expired bootstrap Secret does not count as a change. */
    return (userdata || !secret) && userdata_is_new(userdata, first_digest);
}
