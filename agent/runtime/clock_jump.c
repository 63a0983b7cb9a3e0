#include "agent/runtime/clock_jump.h"

#include "agent/runtime/enqueue.h"
#include "agent/runtime/expiry.h"
#include "api/object.h"
#include "base/clock.h"
#include "model/annotations.h"

enum {
    MIN_JUMP_S = 2,
};

gint64 clock_jump_offset_us(void)
{
    return g_get_real_time() - g_get_monotonic_time();
}

static void shift(json_t *root, const char *path, gint64 by_s)
{
    gint64 time_s = clock_parse(json_text_at(root, path));
    g_autofree char *moved = time_s ? clock_format(time_s + by_s) : NULL;
    if (moved)
        json_put_text(root, path, moved);
}

static void shift_machine(json_t *vm, gint64 by_s)
{
    json_t *status = json_at(vm, "status");
    shift(status, "run.startedAt", by_s);
    shift(status, "run.stopRequestedAt", by_s);
    shift(status, "run.taintedAt", by_s);
    shift(status, "turnSince", by_s);
}

static void shift_disk(json_t *disk, gint64 by_s)
{
    gint64 until_s = clock_parse(object_annotation(disk, RETAINED_UNTIL_ANNOTATION));
    g_autofree char *moved = clock_format(until_s + by_s);
    if (until_s)
        object_annotate(disk, RETAINED_UNTIL_ANNOTATION, moved);
}

static void shift_group(json_t *group, gint64 by_s)
{
    json_t *status = json_at(group, "status");
    shift(status, "record.lastRepairAt", by_s);
    size_t i;
    json_t *member;
    json_array_foreach (json_at(status, "instances"), i, member) {
        shift(member, "record.onTrialSince", by_s);
        shift(member, "record.unreadySince", by_s);
        shift(member, "record.drainRequestedAt", by_s);
    }
}

static void shift_kind(Agent *agent, KindId kind, void (*shift_times)(json_t *, gint64),
                       gint64 by_s)
{
    g_autoptr(GPtrArray) objects = store_list(agent->store, kind, NULL);
    for (guint i = 0; i < objects->len; i++) {
        g_autoptr(json_t) shifted = json_deep_copy(objects->pdata[i]);
        shift_times(shifted, by_s);
        if (!json_same(shifted, objects->pdata[i]))
            store_put(agent->store, shifted);
    }
    enqueue_kind(agent, kind);
}

void clock_jump_adjust(Agent *agent)
{
    /* The thread may have been held up between the two readings, so the lesser of two counts. */
    gint64 first_us = clock_jump_offset_us() - agent->clock_offset_us;
    gint64 second_us = clock_jump_offset_us() - agent->clock_offset_us;
    gint64 by_s = (ABS(first_us) < ABS(second_us) ? first_us : second_us) / G_USEC_PER_SEC;
    if (ABS(by_s) < MIN_JUMP_S)
        return;
    agent->clock_offset_us += by_s * G_USEC_PER_SEC;
    g_message("the clock has jumped by %+" G_GINT64_FORMAT " s; time limits keep their length",
              by_s);
    shift_kind(agent, KIND_VM, shift_machine, by_s);
    shift_kind(agent, KIND_INSTANCE_GROUP, shift_group, by_s);
    shift_kind(agent, KIND_DISK, shift_disk, by_s);
    expiry_sweep_now(agent->expiry);
}
