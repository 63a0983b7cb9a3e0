#include "agent/host/victims.h"

enum {
    MAX_STEPS = 100000,
    STEPS_PER_GPU_CHECK = 500,
};

typedef struct {
    GArray *candidates;
    PreemptionCandidate *all;
    unsigned running; /* The number of running candidates, which are sorted first. */
    const Shortfall *shortfall;
    PreemptionCandidate *largest; /* At index i, the most that any of candidates 0 to i frees. */
    gint64 steps_left;
} Search;

static int compare_candidates(gconstpointer a, gconstpointer b)
{
    const PreemptionCandidate *first = a, *second = b;
    if (first->is_down != second->is_down)
        return first->is_down ? 1 : -1;
    return (first->priority > second->priority) - (first->priority < second->priority);
}

static Shortfall reduce(Shortfall left, const PreemptionCandidate *candidate)
{
    left.resources = resources_shortfall(left.resources, candidate->frees);
    left.gpus -= MIN(left.gpus, candidate->gpus);
    return left;
}

static Shortfall remaining_shortfall(const Search *search)
{
    Shortfall left = *search->shortfall;
    for (guint i = 0; i < search->candidates->len; i++)
        if (search->all[i].chosen)
            left = reduce(left, &search->all[i]);
    return left;
}

static gboolean is_covered(Search *search, Shortfall left)
{
    if (!resources_are_zero(left.resources) || left.gpus)
        return FALSE;
    if (!left.gpus_suffice)
        return TRUE;
    search->steps_left -= STEPS_PER_GPU_CHECK;
    return left.gpus_suffice(search->candidates, left.data);
}

static gboolean can_cover(Shortfall left, const PreemptionCandidate *largest, unsigned count)
{
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        if ((left.resources.of[each] + count - 1) / count > largest->frees.of[each])
            return FALSE;
    return left.gpus <= count * largest->gpus;
}

/* Chooses `count` more candidates among the first `limit`. It picks the one of highest priority
 * first, and tries the lowest possible index for it first. */
static gboolean choose_more(Search *search, Shortfall left, unsigned count, unsigned limit)
{
    if (count == 0)
        return is_covered(search, left);

    for (unsigned i = count - 1; i < limit && search->steps_left-- > 0; i++) {
        if (!can_cover(left, &search->largest[i], count))
            continue;
        search->all[i].chosen = TRUE;
        if (choose_more(search, reduce(left, &search->all[i]), count - 1, i))
            return TRUE;
        search->all[i].chosen = FALSE;
    }
    return FALSE;
}

static void set_chosen(Search *search, unsigned first, unsigned end, gboolean chosen)
{
    for (unsigned i = first; i < end; i++)
        search->all[i].chosen = chosen;
}

static gboolean choose_fewest(Search *search)
{
    PreemptionCandidate largest = { 0 };
    for (unsigned i = 0; i < search->running; i++) {
        largest.frees = resources_max(largest.frees, search->all[i].frees);
        largest.gpus = MAX(largest.gpus, search->all[i].gpus);
        search->largest[i] = largest;
    }

    set_chosen(search, 0, search->running, FALSE);
    Shortfall left = remaining_shortfall(search);
    for (unsigned count = 0; count <= search->running; count++)
        if (choose_more(search, left, count, search->running))
            return TRUE;
    return FALSE;
}

/* Unchooses the candidates that are not needed, starting with the highest priority. */
static void unchoose_unneeded(Search *search, unsigned first, unsigned end)
{
    for (unsigned i = end; i-- > first;) {
        search->all[i].chosen = FALSE;
        search->all[i].chosen = !is_covered(search, remaining_shortfall(search));
    }
}

gboolean victims_choose(GArray *candidates, const Shortfall *shortfall)
{
    g_array_sort(candidates, compare_candidates);
    g_autofree PreemptionCandidate *largest = g_new(PreemptionCandidate, candidates->len);
    Search search = { candidates, (PreemptionCandidate *)candidates->data, 0, shortfall, largest,
                      MAX_STEPS };
    while (search.running < candidates->len && !search.all[search.running].is_down)
        search.running++;

    set_chosen(&search, 0, candidates->len, TRUE);
    if (!is_covered(&search, remaining_shortfall(&search))) {
        set_chosen(&search, 0, candidates->len, FALSE);
        return FALSE;
    }
    if (!choose_fewest(&search)) {
        set_chosen(&search, 0, search.running, TRUE);
        unchoose_unneeded(&search, 0, search.running);
    }
    unchoose_unneeded(&search, search.running, candidates->len);
    return TRUE;
}
