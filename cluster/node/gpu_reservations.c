#include "cluster/node/gpu_reservations.h"

struct Ledger {
    json_t *classes;  /* The addresses of each. */
    json_t *promises; /* By address: the class that it is set aside for, or null. */
};

Ledger *ledger_new(void)
{
    Ledger *ledger = g_new(Ledger, 1);
    *ledger = (Ledger){ json_object(), json_object() };
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    json_decref(ledger->classes);
    json_decref(ledger->promises);
    g_free(ledger);
}

void ledger_add_device(Ledger *ledger, const char *class_name, const char *address)
{
    if (!json_object_get(ledger->classes, class_name))
        json_object_set_new(ledger->classes, class_name, json_array());
    json_array_append_new(json_object_get(ledger->classes, class_name), json_string(address));
    json_object_set_new(ledger->promises, address, json_null());
}

/* An augmenting path of a bipartite matching. `asked` has the classes that are on it, or in vain.
 */
static gboolean set_aside(const Ledger *ledger, const char *class_name, json_t *asked)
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

gboolean ledger_promise(Ledger *ledger, const char *class_name)
{
    g_autoptr(json_t) asked = json_object();
    return set_aside(ledger, class_name, asked);
}

unsigned ledger_count_spare(const Ledger *ledger, const char *class_name)
{
    g_autoptr(json_t) promises = json_copy(ledger->promises);
    unsigned count = 0;
    if (class_name) {
        while (ledger_promise(&(Ledger){ ledger->classes, promises }, class_name))
            count++;
        return count;
    }
    const char *address;
    json_t *holder;
    json_object_foreach (promises, address, holder)
        count += json_is_null(holder);
    return count;
}
