#include "agent/runtime/clock_jump.h"

#include "agent/runtime/enqueue.h"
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

static void shift_text(const char *OWNED *field, gint64 delta_s)
{
    gint64 time_s = clock_parse(*field);
    if (time_s)
        text_take(field, clock_format(time_s + delta_s));
}

static void shift(gint64 *time_s, gint64 delta_s)
{
    *time_s += *time_s ? delta_s : 0;
}

static void shift_machine(Vm *vm, gint64 delta_s)
{
    shift_text(&vm->status.run.started_at, delta_s);
    shift_text(&vm->status.run.stop_requested_at, delta_s);
    shift_text(&vm->status.run.tainted_at, delta_s);
    shift_text(&vm->status.turn_since, delta_s);
}

static void shift_disk(Volume *disk, gint64 delta_s)
{
    gint64 until_s = clock_parse(object_annotation(disk, RETAINED_UNTIL_ANNOTATION));
    g_autofree char *shifted = clock_format(until_s + delta_s);
    if (until_s)
        object_annotate(disk, RETAINED_UNTIL_ANNOTATION, shifted);
}

static void shift_group(InstanceGroup *group, gint64 delta_s)
{
    shift(&group->status.record.last_repair_at, delta_s);
    list_foreach (member, &group->status.instances) {
        shift(&member->record.on_trial_since, delta_s);
        shift(&member->record.unready_since, delta_s);
        shift(&member->record.drain_requested_at, delta_s);
    }
}

static void shift_kind(Runtime *runtime, KindId kind, void (*shift_times)(MutableObject, gint64),
                       gint64 delta_s)
{
    g_autoptr(GPtrArray) objects = store_list(runtime->store, kind, NULL);
    for (guint i = 0; i < objects->len; i++) {
        g_autoptr(Object) shifted = object_copy(objects->pdata[i]);
        shift_times(shifted, delta_s);
        if (!object_equal(shifted, objects->pdata[i]))
            store_put(runtime->store, shifted);
    }
    enqueue_kind(runtime, kind);
}

gboolean clock_jump_adjust(Runtime *runtime, gint64 *offset_us)
{
    /* The thread may stall between reading the two clocks, so use the smaller of two samples. */
    gint64 first_us = clock_jump_offset_us() - *offset_us;
    gint64 second_us = clock_jump_offset_us() - *offset_us;
    gint64 delta_s = (ABS(first_us) < ABS(second_us) ? first_us : second_us) / G_USEC_PER_SEC;
    if (ABS(delta_s) < MIN_JUMP_S)
        return FALSE;
    *offset_us += delta_s * G_USEC_PER_SEC;
    g_message("the clock has jumped by %+" G_GINT64_FORMAT " s; time limits keep their length",
              delta_s);
    shift_kind(runtime, KIND_VM, shift_machine, delta_s);
    shift_kind(runtime, KIND_INSTANCE_GROUP, shift_group, delta_s);
    shift_kind(runtime, KIND_DISK, shift_disk, delta_s);
    return TRUE;
}
