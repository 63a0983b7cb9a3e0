#include "cluster/node/gpu_reservations.h"

struct GpuReservations {
    json_t *classes;     /* Maps a class name to its devices' addresses. */
    json_t *assignments; /* Maps an address to the class that it is assigned to, or null. */
};

GpuReservations *gpu_reservations_new(void)
{
    GpuReservations *reservations = g_new(GpuReservations, 1);
    *reservations = (GpuReservations){ json_object(), json_object() };
    return reservations;
}

void gpu_reservations_free(GpuReservations *reservations)
{
    json_decref(reservations->classes);
    json_decref(reservations->assignments);
    g_free(reservations);
}

void gpu_reservations_add_device(GpuReservations *reservations, const char *class_name,
                                 const char *address)
{
    if (!json_object_get(reservations->classes, class_name))
        json_object_set_new(reservations->classes, class_name, json_array());
    json_array_append_new(json_object_get(reservations->classes, class_name), json_string(address));
    json_object_set_new(reservations->assignments, address, json_null());
}

/* Finds an augmenting path in a bipartite matching. `visited` holds the classes already tried. */
static gboolean augment(const GpuReservations *reservations, const char *class_name,
                        json_t *visited)
{
    if (json_object_get(visited, class_name))
        return FALSE;
    json_object_set_new(visited, class_name, json_true());
    size_t i;
    json_t *device;
    json_array_foreach (json_object_get(reservations->classes, class_name), i, device) {
        const char *address = json_string_value(device);
        const char *holder = json_string_value(json_object_get(reservations->assignments, address));
        if (!holder || augment(reservations, holder, visited))
            return json_object_set_new(reservations->assignments, address,
                                       json_string(class_name)) == 0;
    }
    return FALSE;
}

gboolean gpu_reservations_add(GpuReservations *reservations, const char *class_name)
{
    g_autoptr(json_t) visited = json_object();
    return augment(reservations, class_name, visited);
}

unsigned gpu_reservations_count_free(const GpuReservations *reservations, const char *class_name)
{
    g_autoptr(json_t) assignments = json_copy(reservations->assignments);
    unsigned count = 0;
    if (class_name) {
        while (gpu_reservations_add(&(GpuReservations){ reservations->classes, assignments },
                                    class_name))
            count++;
        return count;
    }
    const char *address;
    json_t *holder;
    json_object_foreach (assignments, address, holder)
        count += json_is_null(holder);
    return count;
}
