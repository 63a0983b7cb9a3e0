#include "tests/unit/agent/migration/protocol/fsm_simulation.h"
#include "tests/unit/test.h"

typedef struct State {
    World world;
    const struct State *parent;
    const Move *move;                     /* From the parent. */
    struct State *next[WORLD_FAIR_MOVES]; /* NULL where the move cannot happen. */
    enum {
        END_UNPROVEN,
        END_SUPPOSED,
        END_CERTAIN,
    } end;
} State;

typedef struct {
    GPtrArray *states; /* In the order of their distance from the first. */
    Flaw flaw;
    const State *flawed;
} Search;

static void search_clear(Search *search)
{
    g_ptr_array_unref(search->states);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static guint hash_world(gconstpointer world)
{
    return (((const World *)world)->key * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15)) >> 32;
}

static State *add_state(Search *search, World world, const State *parent, const Move *move)
{
    State *state = g_memdup2(&(State){ world, parent, move }, sizeof *state);
    g_ptr_array_add(search->states, state);
    return state;
}

static void visit_all(Search *search, Rules *rules)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_world, g_int64_equal);
    g_hash_table_add(seen, add_state(search, world_begin(rules), NULL, NULL));
    for (guint i = 0; i < search->states->len; i++) {
        State *state = search->states->pdata[i];
        for (const Move *move = world_moves; move->name; move++) {
            World world = state->world;
            if (!world_move(&world, rules, move))
                continue;
            if ((search->flaw = world_run(&world, rules)) != FLAW_NONE) {
                search->flawed = add_state(search, world, state, move);
                return;
            }
            State *next = g_hash_table_lookup(seen, &world);
            if (!next)
                g_hash_table_add(seen, next = add_state(search, world, state, move));
            if (move < world_moves + WORLD_FAIR_MOVES)
                state->next[move - world_moves] = next;
        }
    }
}

static gboolean can_stray(const State *state)
{
    for (int move = 0; move < WORLD_FAIR_MOVES; move++)
        if (state->next[move] && state->next[move]->end == END_UNPROVEN)
            return TRUE;
    return FALSE;
}

/* The end is certain in a set of states if `move` leads from each to where it is, and no other move
 * leads anywhere else: `move` then stays possible until it happens. Takes the largest such set out
 * of `open`. */
static void prove_by(GPtrArray *open, int move)
{
    g_autoptr(GPtrArray) supposed = g_ptr_array_new();
    for (guint i = 0; i < open->len; i++) {
        State *state = open->pdata[i];
        if (state->next[move] && state->next[move]->end == END_CERTAIN) {
            state->end = END_SUPPOSED;
            g_ptr_array_add(supposed, state);
        }
    }
    for (guint before = 0; before != supposed->len;) {
        before = supposed->len;
        for (guint i = before; i-- > 0;)
            if (can_stray(supposed->pdata[i]))
                ((State *)g_ptr_array_remove_index_fast(supposed, i))->end = END_UNPROVEN;
    }
    for (guint i = open->len; supposed->len && i-- > 0;)
        if (((State *)open->pdata[i])->end == END_SUPPOSED)
            ((State *)g_ptr_array_remove_index_fast(open, i))->end = END_CERTAIN;
}

/* From every state, once the faults cease, every fair order of moves comes to an end. */
static void prove_ends(Search *search, const Rules *rules)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (guint i = 0; i < search->states->len; i++) {
        State *state = search->states->pdata[i];
        if (world_ends_with(&state->world, rules, SOURCE) ||
            world_ends_with(&state->world, rules, TARGET))
            state->end = END_CERTAIN;
        else
            g_ptr_array_add(open, state);
    }
    for (guint before = 0; before != open->len;) {
        before = open->len;
        for (int move = 0; move < WORLD_FAIR_MOVES; move++)
            prove_by(open, move);
    }
    if (open->len) {
        search->flaw = FLAW_NEVER_ENDS;
        search->flawed = open->pdata[open->len - 1];
    }
}

static Search search_world(Rules *rules)
{
    Search search = { g_ptr_array_new_with_free_func(g_free) };
    visit_all(&search, rules);
    if (search.flaw == FLAW_NONE)
        prove_ends(&search, rules);
    return search;
}

static void print_trace(const State *state)
{
    if (!state)
        return;
    print_trace(state->parent);
    g_test_message("%-45s %-12s %s", state->move ? state->move->name : "the offer is sent",
                   migration_state_name(state->world.sides[SOURCE].step),
                   migration_state_name(state->world.sides[TARGET].step));
}

static void assert_flaw(const Search *search, Flaw expected)
{
    if (search->flaw != expected)
        print_trace(search->flawed);
    g_assert_cmpint(search->flaw, ==, expected);
}

static gboolean can_end_with(const Search *search, const Rules *rules, Role owner)
{
    for (guint i = 0; i < search->states->len; i++) {
        const World *world = &((const State *)search->states->pdata[i])->world;
        if (!world->sides[SOURCE].is_off && !world->sides[TARGET].is_off &&
            world_ends_with(world, rules, owner))
            return TRUE;
    }
    return FALSE;
}

static void assert_all_was_visited(const Search *search, const Rules *rules)
{
    gboolean visited[MIGRATION_STATE_COUNT] = { FALSE };
    for (guint i = 0; i < search->states->len; i++) {
        const Side *sides = ((const State *)search->states->pdata[i])->world.sides;
        visited[sides[SOURCE].step] = visited[sides[TARGET].step] = TRUE;
    }
    for (MigrationState step = 0; step < MIGRATION_STATE_COUNT; step++) {
        g_assert_true(visited[step]);
        for (MigrationEvent event = 0; event < ON_COUNT; event++)
            if (migration_fsm_next(step, event) != step && !rules->fed[step][event])
                g_error("%s never met event %d", migration_state_name(step), event);
    }
    g_assert_true(can_end_with(search, rules, SOURCE));
    g_assert_true(can_end_with(search, rules, TARGET));
}

TEST(every_interleaving_has_one_owner_and_comes_to_an_end)
{
    guint total = 0;
    for (int kind = 0; kind < 4; kind++) {
        Rules rules = { .live = kind / 2, .shared = kind % 2 };
        g_auto(Search) search = search_world(&rules);
        g_test_message("%s, %s disks: %u states", rules.live ? "live" : "cold",
                       rules.shared ? "shared" : "local", search.states->len);
        assert_flaw(&search, FLAW_NONE);
        assert_all_was_visited(&search, &rules);
        total += search.states->len;
    }
    g_test_message("%u states in all", total);
}

TEST(the_search_finds_deliberate_mistakes)
{
    // clang-format off
    static const struct {
        Flaw flaw; /* The one with the shortest trace. */
        Mistake mistake;
        enum { COLD, LIVE } kind;
    } cases[] = {
        { FLAW_TWO_GUESTS,   { WRONG_NEXT, MIGRATION_HANDING_OVER, ON_GIVE_UP, MIGRATION_RESUMING }, LIVE },
        { FLAW_STALE_MEMORY, { WRONG_NEXT, MIGRATION_HANDING_OVER, ON_FENCED, MIGRATION_RESUMING }, LIVE },
        { FLAW_TWO_GUESTS,   { WRONG_NEXT, MIGRATION_ARRIVED, ON_GIVE_UP, MIGRATION_SETTLED }, LIVE },
        { FLAW_DISKS_LOST,   { WRONG_NEXT, MIGRATION_STARTING, ON_ABORT, MIGRATION_DISCARDING } },
        { FLAW_STALE_DISKS,  { WRONG_NEXT, MIGRATION_RECEIVING, ON_GIVE_UP, MIGRATION_STARTING } },
        { FLAW_NEVER_ENDS,   { WRONG_NEXT, MIGRATION_HANDING_OVER, ON_GONE, MIGRATION_HANDING_OVER } },
        { FLAW_NEVER_ENDS,   { WRONG_NEXT, MIGRATION_RECEIVING, ON_GIVE_UP, MIGRATION_RECEIVING } },
        { FLAW_NEVER_ENDS,   { WRONG_NEXT, MIGRATION_REMOVING, ON_DONE, MIGRATION_SETTLED } },
        { FLAW_NEVER_ENDS,   { WRONG_NEXT, MIGRATION_CLEARING, ON_DONE, MIGRATION_DISCARDING } },
        { FLAW_TWO_GUESTS,   { WRONG_ANSWER, MIGRATION_STARTING, ON_REFUSED }, LIVE },
        { FLAW_DISKS_LOST,   { WRONG_ANSWER, MIGRATION_DISCARDING, ON_TAKEN } },
        { FLAW_TWO_GUESTS,   { WRONG_HOLDS, MIGRATION_HANDING_OVER } },
        { FLAW_STALE_DISKS,  { WRONG_HOLDS, MIGRATION_RECEIVING } },
        { FLAW_DISKS_LOST,   { WRONG_DROPS, MIGRATION_RECALLING } },
        { FLAW_STALE_DISKS,  { WRONG_DROPS, MIGRATION_CLEARING } },
    };
    // clang-format on
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Rules rules = { .live = cases[i].kind == LIVE, .mistake = cases[i].mistake };
        g_auto(Search) search = search_world(&rules);
        g_test_message("mistake %zu: flaw %d after %u states", i, search.flaw, search.states->len);
        assert_flaw(&search, cases[i].flaw);
    }
}

TEST(steps_and_answers_are_found_by_their_names)
{
    for (MigrationState step = 0; step < MIGRATION_STATE_COUNT; step++)
        g_assert_cmpint(migration_state_parse(migration_state_name(step)), ==, step);
    for (MigrationEvent answer = ON_OPEN; answer < ON_COUNT; answer++)
        g_assert_cmpint(migration_response_parse(migration_response_name(answer)), ==, answer);
    g_assert_cmpint(migration_response_parse("Maybe"), ==, ON_OPEN);
    g_assert_cmpint(migration_response_parse(NULL), ==, ON_OPEN);
}
