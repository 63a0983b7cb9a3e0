/* Model-checks the migration state machine by exploring every state of the simulation. */
#include "tests/unit/agent/migration/protocol/fsm_simulation.h"
#include "tests/unit/test.h"

typedef struct Node {
    Simulation sim;
    const struct Node *parent;
    const Action *action;                /* The action that led here from the parent. */
    struct Node *next[SIM_FAIR_ACTIONS]; /* NULL if the action is not possible. */
    enum {
        END_UNPROVEN,
        END_ASSUMED,
        END_PROVEN,
    } end;
} Node;

typedef struct {
    GPtrArray *nodes; /* In breadth-first order. */
    Flaw flaw;
    const Node *flawed;
} Search;

static void search_clear(Search *search)
{
    g_ptr_array_unref(search->nodes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static guint hash_simulation(gconstpointer sim)
{
    return (((const Simulation *)sim)->key * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15)) >> 32;
}

static Node *add_node(Search *search, Simulation sim, const Node *parent, const Action *action)
{
    Node *node = g_memdup2(&(Node){ sim, parent, action }, sizeof *node);
    g_ptr_array_add(search->nodes, node);
    return node;
}

static void explore_all(Search *search, Scenario *scenario)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_simulation, g_int64_equal);
    g_hash_table_add(seen, add_node(search, sim_begin(scenario), NULL, NULL));
    for (guint i = 0; i < search->nodes->len; i++) {
        Node *node = search->nodes->pdata[i];
        for (const Action *action = sim_actions; action->name; action++) {
            Simulation sim = node->sim;
            if (!sim_apply(&sim, scenario, action))
                continue;
            if ((search->flaw = sim_run_guests(&sim, scenario)) != FLAW_NONE) {
                search->flawed = add_node(search, sim, node, action);
                return;
            }
            Node *next = g_hash_table_lookup(seen, &sim);
            if (!next)
                g_hash_table_add(seen, next = add_node(search, sim, node, action));
            if (action < sim_actions + SIM_FAIR_ACTIONS)
                node->next[action - sim_actions] = next;
        }
    }
}

static gboolean can_reach_unproven(const Node *node)
{
    for (int action = 0; action < SIM_FAIR_ACTIONS; action++)
        if (node->next[action] && node->next[action]->end == END_UNPROVEN)
            return TRUE;
    return FALSE;
}

/* A set of nodes terminates if `action` leads from each to a proven node, and no other action leads
 * to an unproven node outside the set: `action` then stays possible until it happens. Removes the
 * largest such set from `open`. */
static void prove_by_action(GPtrArray *open, int action)
{
    g_autoptr(GPtrArray) assumed = g_ptr_array_new();
    for (guint i = 0; i < open->len; i++) {
        Node *node = open->pdata[i];
        if (node->next[action] && node->next[action]->end == END_PROVEN) {
            node->end = END_ASSUMED;
            g_ptr_array_add(assumed, node);
        }
    }
    for (guint before = 0; before != assumed->len;) {
        before = assumed->len;
        for (guint i = before; i-- > 0;)
            if (can_reach_unproven(assumed->pdata[i]))
                ((Node *)g_ptr_array_remove_index_fast(assumed, i))->end = END_UNPROVEN;
    }
    for (guint i = open->len; assumed->len && i-- > 0;)
        if (((Node *)open->pdata[i])->end == END_ASSUMED)
            ((Node *)g_ptr_array_remove_index_fast(open, i))->end = END_PROVEN;
}

/* Proves that from every node, once the faults stop, every fair order of actions terminates. */
static void prove_termination(Search *search, const Scenario *scenario)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (guint i = 0; i < search->nodes->len; i++) {
        Node *node = search->nodes->pdata[i];
        if (sim_ends_with(&node->sim, scenario, SOURCE) ||
            sim_ends_with(&node->sim, scenario, TARGET))
            node->end = END_PROVEN;
        else
            g_ptr_array_add(open, node);
    }
    for (guint before = 0; before != open->len;) {
        before = open->len;
        for (int action = 0; action < SIM_FAIR_ACTIONS; action++)
            prove_by_action(open, action);
    }
    if (open->len) {
        search->flaw = FLAW_NEVER_ENDS;
        search->flawed = open->pdata[open->len - 1];
    }
}

static Search run_search(Scenario *scenario)
{
    Search search = { g_ptr_array_new_with_free_func(g_free) };
    explore_all(&search, scenario);
    if (search.flaw == FLAW_NONE)
        prove_termination(&search, scenario);
    return search;
}

static void print_trace(const Node *node)
{
    if (!node)
        return;
    print_trace(node->parent);
    g_test_message("%-45s %-12s %s", node->action ? node->action->name : "the offer is sent",
                   migration_state_name(node->sim.sides[SOURCE].state),
                   migration_state_name(node->sim.sides[TARGET].state));
}

static void assert_flaw(const Search *search, Flaw expected)
{
    if (search->flaw != expected)
        print_trace(search->flawed);
    g_assert_cmpint(search->flaw, ==, expected);
}

static gboolean can_end_with(const Search *search, const Scenario *scenario, Role owner)
{
    for (guint i = 0; i < search->nodes->len; i++) {
        const Simulation *sim = &((const Node *)search->nodes->pdata[i])->sim;
        if (!sim->sides[SOURCE].is_off && !sim->sides[TARGET].is_off &&
            sim_ends_with(sim, scenario, owner))
            return TRUE;
    }
    return FALSE;
}

static void assert_full_coverage(const Search *search, const Scenario *scenario)
{
    gboolean reached[MIGRATION_STATE_COUNT] = { FALSE };
    for (guint i = 0; i < search->nodes->len; i++) {
        const Side *sides = ((const Node *)search->nodes->pdata[i])->sim.sides;
        reached[sides[SOURCE].state] = reached[sides[TARGET].state] = TRUE;
    }
    for (MigrationState state = MIGRATION_STATE_SETTLED; (int)state < MIGRATION_STATE_COUNT;
         state++) {
        g_assert_true(reached[state]);
        for (MigrationEvent event = 0; event < ON_COUNT; event++)
            if (migration_fsm_next(state, event) != state && !scenario->seen_events[state][event])
                g_error("%s never met event %d", migration_state_name(state), event);
    }
    g_assert_true(can_end_with(search, scenario, SOURCE));
    g_assert_true(can_end_with(search, scenario, TARGET));
}

TEST(every_interleaving_has_one_owner_and_terminates)
{
    guint total = 0;
    for (int kind = 0; kind < 4; kind++) {
        Scenario scenario = { .live = kind / 2, .shared = kind % 2 };
        g_auto(Search) search = run_search(&scenario);
        g_test_message("%s, %s disks: %u states", scenario.live ? "live" : "cold",
                       scenario.shared ? "shared" : "local", search.nodes->len);
        assert_flaw(&search, FLAW_NONE);
        assert_full_coverage(&search, &scenario);
        total += search.nodes->len;
    }
    g_test_message("%u states in all", total);
}

TEST(the_search_finds_deliberate_mistakes)
{
    // clang-format off
    static const struct {
        Flaw flaw; /* The flaw with the shortest trace. */
        Mistake mistake;
        enum { COLD, LIVE } kind;
    } cases[] = {
        { FLAW_TWO_GUESTS,   { WRONG_NEXT, MIGRATION_STATE_HANDING_OVER, ON_GIVE_UP, MIGRATION_STATE_RESUMING }, LIVE },
        { FLAW_STALE_MEMORY, { WRONG_NEXT, MIGRATION_STATE_HANDING_OVER, ON_FENCED, MIGRATION_STATE_RESUMING }, LIVE },
        { FLAW_TWO_GUESTS,   { WRONG_NEXT, MIGRATION_STATE_ARRIVED, ON_GIVE_UP, MIGRATION_STATE_SETTLED }, LIVE },
        { FLAW_DISKS_LOST,   { WRONG_NEXT, MIGRATION_STATE_STARTING, ON_ABORT, MIGRATION_STATE_DISCARDING } },
        { FLAW_STALE_DISKS,  { WRONG_NEXT, MIGRATION_STATE_RECEIVING, ON_GIVE_UP, MIGRATION_STATE_STARTING } },
        { FLAW_NEVER_ENDS,   { WRONG_NEXT, MIGRATION_STATE_HANDING_OVER, ON_GONE, MIGRATION_STATE_HANDING_OVER } },
        { FLAW_NEVER_ENDS,   { WRONG_NEXT, MIGRATION_STATE_RECEIVING, ON_GIVE_UP, MIGRATION_STATE_RECEIVING } },
        { FLAW_NEVER_ENDS,   { WRONG_NEXT, MIGRATION_STATE_REMOVING, ON_DONE, MIGRATION_STATE_SETTLED } },
        { FLAW_NEVER_ENDS,   { WRONG_NEXT, MIGRATION_STATE_CLEARING, ON_DONE, MIGRATION_STATE_DISCARDING } },
        { FLAW_TWO_GUESTS,   { WRONG_RESPONSE, MIGRATION_STATE_STARTING, ON_REFUSED }, LIVE },
        { FLAW_DISKS_LOST,   { WRONG_RESPONSE, MIGRATION_STATE_DISCARDING, ON_TAKEN } },
        { FLAW_TWO_GUESTS,   { WRONG_LOCKS, MIGRATION_STATE_HANDING_OVER } },
        { FLAW_STALE_DISKS,  { WRONG_LOCKS, MIGRATION_STATE_RECEIVING } },
        { FLAW_DISKS_LOST,   { WRONG_DELETES, MIGRATION_STATE_RECALLING } },
        { FLAW_STALE_DISKS,  { WRONG_DELETES, MIGRATION_STATE_CLEARING } },
    };
    // clang-format on
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Scenario scenario = { .live = cases[i].kind == LIVE, .mistake = cases[i].mistake };
        g_auto(Search) search = run_search(&scenario);
        g_test_message("mistake %zu: flaw %d after %u states", i, search.flaw, search.nodes->len);
        assert_flaw(&search, cases[i].flaw);
    }
}

TEST(each_state_is_also_a_reason)
{
    for (int state = MIGRATION_STATE_SETTLED; state < MIGRATION_STATE_COUNT; state++)
        g_assert_cmpint(reason_parse(migration_state_name(state)), !=, REASON_UNSET);
}

TEST(response_names_round_trip)
{
    for (MigrationEvent response = ON_UNDECIDED; response < ON_COUNT; response++)
        g_assert_cmpint(migration_response_parse(migration_response_name(response)), ==, response);
    g_assert_cmpint(migration_response_parse("Maybe"), ==, ON_UNDECIDED);
    g_assert_cmpint(migration_response_parse(NULL), ==, ON_UNDECIDED);
}
