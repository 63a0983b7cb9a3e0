/* Times the choice of 16 GPUs out of 64, and prints a line for each mix of classes. */

#include <stdio.h>

#include "gpu/allocate.h"
#include "tests/unit/gpu/synthetic_host.h"

enum {
    GPUS = 64,
    ROUNDS = 101,
    TARGET_US = 10000,
};

typedef enum {
    SEPARATE,    /* Each class has its own contiguous range of GPUs. */
    OVERLAPPING, /* Each class has all but a few GPUs, which differ between classes. */
    SCATTERED,   /* Like OVERLAPPING, but the first class has just enough GPUs, far apart. */
} Overlap;

typedef struct {
    const char *label;
    unsigned classes;
    Overlap overlap;
    unsigned held_one_in; /* 0 for an idle host. */
} Mix;

static gboolean is_member(unsigned gpu, unsigned class, Mix mix)
{
    if (mix.overlap == SEPARATE)
        return gpu * mix.classes / GPUS == class;
    return mix.overlap == SCATTERED && class == 0 ? gpu % (4 * mix.classes) == 0
                                                  : gpu % (mix.classes + 1) != class;
}

static int compare_times(const void *a, const void *b)
{
    return (int)(*(const gint64 *)a - *(const gint64 *)b);
}

static GpuClass *new_class(const GpuInventory *inventory, const char *name, unsigned index, Mix mix)
{
    GpuClass *class = as_gpu_class(object_new(KIND_GPU_CLASS, NULL, name));
    for (unsigned i = 0; i < GPUS; i++)
        if (is_member(i, index, mix))
            texts_add(&class->spec.selector.addresses,
                      ((PciFunction *)inventory->gpus->pdata[i])->address);
    return class;
}

static void measure(const GpuInventory *inventory, Mix mix)
{
    static const char *const names[] = { "a", "b", "c", "d", "e", "f", "g", "h",
                                         "i", "j", "k", "l", "m", "n", "o", "p" };
    g_assert(mix.classes > 0 && mix.classes <= G_N_ELEMENTS(names));
    g_autoptr(GpuUses) uses = gpu_uses_new(NULL);
    for (unsigned i = 0; mix.held_one_in && i < GPUS; i += mix.held_one_in)
        gpu_uses_add(uses, USE_MACHINE, ((PciFunction *)inventory->gpus->pdata[i])->address, "a/b");
    g_autoptr(GPtrArray) classes = object_array_new();
    for (unsigned i = 0; i < mix.classes; i++)
        g_ptr_array_add(classes, new_class(inventory, names[i], i, mix));
    GpuRequest request = { .count = MAX_GPUS };
    for (unsigned i = 0; i < MAX_GPUS; i++)
        request.classes[i] = classes->pdata[i % mix.classes];

    gint64 times_us[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GpuBlocker) blocker = NULL;
        gint64 start_us = g_get_monotonic_time();
        g_autoptr(GpuChoice) choice = gpu_allocate(inventory, uses, &request, &blocker);
        times_us[round] = g_get_monotonic_time() - start_us;
        if (!choice)
            g_error("%s", blocker->message);
    }
    qsort(times_us, ROUNDS, sizeof *times_us, compare_times);
    gint64 median_us = times_us[ROUNDS / 2];
    printf("%-32s%6.2f ms   %.2f   %s\n", mix.label, (double)median_us / 1000,
           (double)median_us / TARGET_US, median_us < TARGET_US ? "met" : "MISSED");
}

int main(void)
{
    static const Mix mixes[] = {
        { "One class, idle host", 1 },
        { "One class, every fifth held", 1, .held_one_in = 5 },
        { "4 separate classes", 4 },
        { "16 separate classes", 16 },
        { "4 overlapping classes", 4, OVERLAPPING },
        { "16 overlapping classes", 16, OVERLAPPING },
        { "2 overlapping, one scattered", 2, SCATTERED },
        { "4 overlapping, one scattered", 4, SCATTERED },
    };
    GPtrArray *functions = synthetic_functions();
    for (unsigned i = 0; i < GPUS; i++)
        synthetic_gpu(functions, (GpuPosition){ i / 16, i / 8, i / 4 % 2, i / 2, i % 2 });
    g_autoptr(GpuInventory) inventory = gpu_inventory_new(functions);
    printf("Choosing 16 GPUs of 64: median of %d rounds, and its ratio to the target of 10 ms\n\n",
           ROUNDS);
    for (size_t i = 0; i < G_N_ELEMENTS(mixes); i++)
        measure(inventory, mixes[i]);
    return EXIT_SUCCESS;
}
