#include "agent/host/victims.h"

enum {
    MAX_STEPS = 100000,
    STEPS_PER_GPU_CHECK = 500,
};

typedef struct {
    GArray *candidates;
    PreemptionCandidate *all;
    unsigned running; /* So many at the front are not down. */
    const Shortfall *shortfall;
    PreemptionCandidate *largest; /* For each place, the most that any one up to it frees. */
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
    left.lack = resources_shortfall(left.lack, candidate->frees);
    left.gpus -= MIN(left.gpus, candidate->gpus);
    return left;
}

static Shortfall left_by_chosen(const Search *search)
{
    Shortfall left = *search->shortfall;
    for (guint i = 0; i < search->candidates->len; i++)
        if (search->all[i].chosen)
            left = reduce(left, &search->all[i]);
    return left;
}

static gboolean is_made_up(Search *search, Shortfall left)
{
    if (!resources_are_zero(left.lack) || left.gpus)
        return FALSE;
    if (!left.gpus_suffice)
        return TRUE;
    search->steps_left -= STEPS_PER_GPU_CHECK;
    return left.gpus_suffice(search->candidates, left.data);
}

static gboolean is_in_reach(Shortfall left, const PreemptionCandidate *largest, unsigned count)
{
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        if ((left.lack.of[each] + count - 1) / count > largest->frees.of[each])
            return FALSE;
    return left.gpus <= count * largest->gpus;
}

/* Chooses `count` more among the first `limit`. The highest is settled first, and kept low. */
static gboolean choose_more(Search *search, Shortfall left, unsigned count, unsigned limit)
{
    if (count == 0)
        return is_made_up(search, left);

    for (unsigned i = count - 1; i < limit && search->steps_left-- > 0; i++) {
        if (!is_in_reach(left, &search->largest[i], count))
            continue;
        search->all[i].chosen = TRUE;
        if (choose_more(search, reduce(left, &search->all[i]), count - 1, i))
            return TRUE;
        search->all[i].chosen = FALSE;
    }
    return FALSE;
}

static void choose_range(Search *search, unsigned first, unsigned end, gboolean chosen)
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

    choose_range(search, 0, search->running, FALSE);
    Shortfall left = left_by_chosen(search);
    for (unsigned count = 0; count <= search->running; count++)
        if (choose_more(search, left, count, search->running))
            return TRUE;
    return FALSE;
}

/* The highest priority is spared first. */
static void spare_unneeded(Search *search, unsigned first, unsigned end)
{
    for (unsigned i = end; i-- > first;) {
        search->all[i].chosen = FALSE;
        search->all[i].chosen = !is_made_up(search, left_by_chosen(search));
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

    choose_range(&search, 0, candidates->len, TRUE);
    if (!is_made_up(&search, left_by_chosen(&search))) {
        choose_range(&search, 0, candidates->len, FALSE);
        return FALSE;
    }
    if (!choose_fewest(&search)) {
        choose_range(&search, 0, search.running, TRUE);
        spare_unneeded(&search, 0, search.running);
    }
    spare_unneeded(&search, search.running, candidates->len);
    return TRUE;
}
