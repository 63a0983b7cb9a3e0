#include "api/extra.h"

typedef struct ExtraData {
    json_t *fields;
    guint64 empty;
} ExtraData;

json_t *extra_fields(const Extra *extra)
{
    return extra->data ? extra->data->fields : NULL;
}

guint64 extra_empty(const Extra *extra)
{
    return extra->data ? extra->data->empty : 0;
}

static void clear_data(gpointer data)
{
    json_decref(((ExtraData *)data)->fields);
}

void extra_set(Extra *extra, json_t *fields, guint64 empty)
{
    ExtraData *old = extra->data, *data = fields || empty ? g_atomic_rc_box_new(ExtraData) : NULL;
    if (data)
        *data = (ExtraData){ json_incref(fields), empty };
    *(ExtraData **)&extra->data = data;
    if (old)
        g_atomic_rc_box_release_full(old, clear_data);
}

void extra_ref(const Extra *extra)
{
    if (extra->data)
        g_atomic_rc_box_acquire(extra->data);
}
