#include "agent/controllers/vm/devices/seed.h"

#include "cloudinit/seed.h"
#include "model/membership.h"
#include "model/userdata.h"

#define CONDITION "ProvisioningReady"

typedef struct {
    GBytes *userdata;
    gboolean is_available; /* FALSE while the Secret lacks the user data. */
} SeedState;

typedef struct {
    char *host_name;
    GBytes *userdata;
} SeedStep;

static void clear_state(gpointer state)
{
    g_bytes_unref(((SeedState *)state)->userdata);
}

static char *seed_path(const Device *device)
{
    g_autofree char *dir = config_machine_dir(device->ctx->runtime->config, object_uid(device->vm));
    return plan_seed_path(dir);
}

static Blocker *find_userdata(Device *device)
{
    SeedState *state = device->state;
    const Provisioning *provisioning = &device->vm->spec.provisioning;
    const char *text = provisioning->user_data;
    const char *name = provisioning->type == PROVISIONING_TYPE_USER_DATA_REF
                           ? provisioning->user_data_ref.name
                           : NULL;
    const Secret *secret = name ? as_secret(reconcile_find(device->ctx, KIND_SECRET, name)) : NULL;
    if (name)
        state->userdata = userdata_from_secret(secret);
    else if (text)
        state->userdata = g_bytes_new(text, strlen(text));
    state->is_available = !name || state->userdata;
    if (state->is_available)
        return blocker_set_condition(device->vm, CONDITION, NULL);

    /* A node must start again after a host reboot, even if its bootstrap Secret has expired. */
    g_autofree char *path = seed_path(device);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) {
        condition_set(device->vm, CONDITION, TRUE, "EarlierSeedKept",
                      "the Secret's user data is gone, so the guest keeps its earlier user data");
        return NULL;
    }
    return blocker_set_condition(
        device->vm, CONDITION,
        secret
            ? blocker_new(REASON_PROVISIONING_NOT_READY, "Put the user data under that key.",
                          "secret/%s has no key userData", name)
            : reconcile_blocker_for(device->ctx, REASON_PROVISIONING_NOT_READY, KIND_SECRET, name));
}

/* If no digest was recorded for a run, as after `virsh start`, the current user data is assumed. */
static void compare_with_first_boot(Device *device)
{
    const SeedState *state = device->state;
    VmStatus *status = device->status;
    const char *seeded = status->run.user_data_digest;
    if ((state->is_available || seeded) && !status->first_user_data_digest &&
        (status->run.confirmed || typed_is_set(&status->last_stop)))
        text_take(&status->first_user_data_digest,
                  seeded ? g_strdup(seeded) : userdata_digest(state->userdata));
    if (state->is_available && userdata_is_new(state->userdata, status->first_user_data_digest))
        condition_set(device->vm, "UserDataApplied", FALSE,
                      reason_name(REASON_USER_DATA_NOT_APPLIED), USER_DATA_NOT_APPLIED_MESSAGE);
    else
        condition_remove(device->vm, "UserDataApplied");
}

static Blocker *resolve(Device *device)
{
    Blocker *blocker = find_userdata(device);
    compare_with_first_boot(device);
    return blocker;
}

/* The seed is needed only if the user data to rewrite it is unavailable. */
static void list_files(const Device *device, GStrvBuilder *paths)
{
    g_autofree char *path = seed_path(device);
    if (!((const SeedState *)device->state)->is_available)
        g_strv_builder_add(paths, path);
}

static gpointer begin_step(Device *device, PowerStep step)
{
    const SeedState *state = device->state;
    if (step != POWER_START)
        return NULL;
    if (!device->status->first_user_data_digest)
        text_take(&device->status->run.user_data_digest, userdata_digest(state->userdata));
    if (!state->is_available)
        return NULL;
    SeedStep *data = g_new(SeedStep, 1);
    *data = (SeedStep){ g_strdup(object_name(device->vm)),
                        membership_fill_userdata(state->userdata, device->vm) };
    return data;
}

static gboolean prepare(gpointer data, const DeviceStep *step, GError **error)
{
    const SeedStep *contents = data;
    g_autofree char *path = plan_seed_path(step->dir);
    Seed seed = { step->plan->uuid, contents->host_name,
                  g_array_index(step->plan->nics, PlanNic, 0).mac, contents->userdata };
    return seed_write(&seed, path, error);
}

static void free_step(gpointer data)
{
    SeedStep *contents = data;
    g_free(contents->host_name);
    g_bytes_unref(contents->userdata);
    g_free(contents);
}

static void keep_status(VmStatus *kept, const VmStatus *offered, gboolean live G_GNUC_UNUSED)
{
    text_set(&kept->first_user_data_digest, offered->first_user_data_digest);
}

/* Otherwise the seed would be rewritten from an unrelated Secret of the same name. */
static void check_incoming(IncomingVm *incoming)
{
    const char *name = incoming->vm->spec.provisioning.user_data_ref.name;
    if (name && !object_find_in(incoming->offered, KIND_SECRET, name) &&
        store_find(incoming->runtime->store, KIND_SECRET, object_namespace(incoming->vm), name))
        blockers_add(incoming->blockers, "DifferentContent",
                     "it has a secret/%s, and the VM's own Secret of that name is gone", name);
}

const DeviceOps seed_device_ops = {
    .state_size = sizeof(SeedState),
    .clear_state = clear_state,
    .resolve = resolve,
    .list_files = list_files,
    .begin_step = begin_step,
    .prepare = prepare,
    .free_step = free_step,
    .keep_status = keep_status,
    .check_incoming = check_incoming,
};
