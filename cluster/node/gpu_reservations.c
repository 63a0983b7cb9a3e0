#include "cluster/node/gpu_reservations.h"

struct GpuReservations {
    json_t *classes;  /* The addresses of each. */
    json_t *promises; /* By address: the class that it is set aside for, or null. */
};

GpuReservations *gpu_reservations_new(void)
{
    GpuReservations *ledger = g_new(GpuReservations, 1);
    *ledger = (GpuReservations){ json_object(), json_object() };
    return ledger;
}

void gpu_reservations_free(GpuReservations *ledger)
{
    json_decref(ledger->classes);
    json_decref(ledger->promises);
    g_free(ledger);
}

void gpu_reservations_add_device(GpuReservations *ledger, const char *class_name,
                                 const char *address)
{
    if (!json_object_get(ledger->classes, class_name))
        json_object_set_new(ledger->classes, class_name, json_array());
    json_array_append_new(json_object_get(ledger->classes, class_name), json_string(address));
    json_object_set_new(ledger->promises, address, json_null());
}

/* An augmenting path of a bipartite matching. `asked` has the classes that are on it, or in vain.
 */
static gboolean set_aside(const GpuReservations *ledger, const char *class_name, json_t *asked)
{
    if (json_object_get(asked, class_name))
        return FALSE;
    json_object_set_new(asked, class_name, json_true());
    size_t i;
    json_t *device;
    json_array_foreach (json_object_get(ledger->classes, class_name), i, device) {
        const char *address = json_string_value(device);
        const char *holder = json_string_value(json_object_get(ledger->promises, address));
        if (!holder || set_aside(ledger, holder, asked))
            return json_object_set_new(ledger->promises, address, json_string(class_name)) == 0;
    }
    return FALSE;
}

gboolean gpu_reservations_add(GpuReservations *ledger, const char *class_name)
{
    g_autoptr(json_t) asked = json_object();
    return set_aside(ledger, class_name, asked);
}

unsigned gpu_reservations_count_free(const GpuReservations *ledger, const char *class_name)
{
    g_autoptr(json_t) promises = json_copy(ledger->promises);
    unsigned count = 0;
    if (class_name) {
        while (gpu_reservations_add(&(GpuReservations){ ledger->classes, promises }, class_name))
            count++;
        return count;
    }
    const char *address;
    json_t *holder;
    json_object_foreach (promises, address, holder)
        count += json_is_null(holder);
    return count;
}
