#include "diagnose/waits/tally.h"

/* Each hash tried has one chance in 2^32 of fitting by accident, which also bounds the search. */
enum { STEPS_MAX = 20000, GUESSES_MAX = 256, RUN_STEPS_MAX = 1 << 24 };

/* Of more communicators than this, the search tries only those that a guess names. */
enum { FEW_TEAMS = 32 };

struct search {
    const struct envelope *guesses;
    size_t guess_count;
    ARRAY(uint64_t) teams; /* that unknown messages may be on */
    struct envelopes *found;
    bool one_unknown; /* all messages but one must be among the guesses */
    int steps_left;
};

static bool same_envelope(const struct envelope *a, const struct envelope *b)
{
    return a->team == b->team && a->tag == b->tag;
}

static int compare_envelopes(const void *left, const void *right)
{
    const struct envelope *a = left, *b = right;
    return a->tag != b->tag ? COMPARE(a->tag, b->tag) : COMPARE(a->team, b->team);
}

static void join_equals(struct envelopes *found)
{
    struct envelope *items = found->list.items;
    size_t kept = 0;
    ARRAY_SORT(&found->list, compare_envelopes);
    for (size_t i = 0; i < found->list.count; i++)
        if (kept && same_envelope(&items[kept - 1], &items[i]))
            items[kept - 1].count += items[i].count;
        else
            items[kept++] = items[i];
    found->list.count = kept;
}

static struct state_tally plus(struct state_tally tally, const struct envelope *guess, int times)
{
    return (struct state_tally){
        .count = tally.count + (uint32_t)times,
        .hashes = tally.hashes + (uint32_t)times * state_message_hash(guess->team, guess->tag),
        .tags = tally.tags + (uint64_t)times * (uint64_t)guess->tag,
    };
}

static uint32_t hash_series(uint64_t team, int32_t first, uint32_t count, uint32_t stride)
{
    if (stride == 0)
        return count * state_message_hash(team, first);
    uint32_t sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += state_message_hash(team, first + (int32_t)i);
    return sum;
}

/* Whether `rest` is messages on one of `teams` whose tags rise by `stride`, which is 0 or 1. */
static bool find_series_on(struct search *search, struct state_tally rest, uint32_t stride,
                           const uint64_t *teams, size_t team_count)
{
    uint64_t rise = (uint64_t)stride * rest.count * (rest.count - 1) / 2;
    uint64_t first = (rest.tags - rise) / rest.count;
    if (rest.tags < rise || (rest.tags - rise) % rest.count != 0 ||
        first + (uint64_t)stride * (rest.count - 1) > INT32_MAX)
        return false;

    for (size_t i = 0; i < team_count; i++) {
        search->steps_left--;
        if (hash_series(teams[i], (int32_t)first, rest.count, stride) != rest.hashes)
            continue;
        for (uint32_t n = 0; n < (stride ? rest.count : 1); n++)
            ARRAY_PUSH(&search->found->list, (struct envelope){ teams[i], (int32_t)(first + n),
                                                                stride ? 1 : rest.count });
        return true;
    }
    return false;
}

static bool find_series(struct search *search, struct state_tally rest, uint32_t stride)
{
    return find_series_on(search, rest, stride, search->teams.items, search->teams.count);
}

/* Taking a guess that was just passed over would only repeat a branch. */
static bool repeats_a_guess(const struct search *search, size_t from, size_t index)
{
    for (size_t i = from; i < index; i++)
        if (same_envelope(&search->guesses[i], &search->guesses[index]))
            return true;
    return false;
}

static bool find_rest(struct search *search, struct state_tally rest, size_t from)
{
    if (find_series(search, rest, 0))
        return true;
    for (size_t i = from; i < search->guess_count && rest.count > 1; i++) {
        const struct envelope *guess = &search->guesses[i];
        if (--search->steps_left < 0 ||
            (search->one_unknown && search->guess_count - i < rest.count - 1))
            return false;
        if ((uint64_t)guess->tag > rest.tags || repeats_a_guess(search, from, i))
            continue;
        if (find_rest(search, plus(rest, guess, -1), i + 1)) {
            ARRAY_PUSH(&search->found->list, *guess);
            return true;
        }
    }
    return false;
}

static bool search_guesses(struct search *search, struct state_tally outstanding, bool one_unknown)
{
    search->one_unknown = one_unknown;
    search->steps_left = STEPS_MAX;
    return find_rest(search, outstanding, 0);
}

/* In linear time, for any number of messages: they are the first `count` guesses, but for one that
 * is missing, or has another tag, or is on another communicator. */
static bool find_all_but_one(struct search *search, struct state_tally rest, size_t count)
{
    const struct envelope *guesses = search->guesses;
    for (size_t i = 0; i < count; i++)
        rest = plus(rest, &guesses[i], -1);
    search->steps_left = STEPS_MAX + 4 * (int)count;
    for (size_t odd = 0; odd < count; odd++) {
        struct state_tally other = plus(rest, &guesses[odd], 1);
        if (other.count == 0
                ? other.tags || other.hashes
                : !find_series_on(search, other, 0, &guesses[odd].team, 1) &&
                      !(rest.tags == 0 && search->steps_left > 0 && find_series(search, other, 0)))
            continue;
        for (size_t i = 0; i < count; i++)
            if (i != odd)
                ARRAY_PUSH(&search->found->list, guesses[i]);
        return true;
    }
    return false;
}

static void list_teams(struct search *search, const struct rank *receiver, bool all)
{
    search->teams.count = 0;
    for (size_t i = 0; i < receiver->team_count; i++) {
        const struct state_team *team = &receiver->teams[i];
        bool wanted = all || (team->flags & STATE_TEAM_WORLD);
        for (size_t k = 0; k < search->guess_count && !wanted; k++)
            wanted = search->guesses[k].team == team->id;
        if (wanted && team->kind == STATE_TEAM_COMM)
            ARRAY_PUSH(&search->teams, team->id);
    }
}

static bool identify(struct search *search, struct state_tally outstanding, size_t guess_count,
                     const struct rank *receiver)
{
    size_t count = outstanding.count;
    list_teams(search, receiver, true);
    if (search_guesses(search, outstanding, true) ||
        (count * search->teams.count <= RUN_STEPS_MAX && find_series(search, outstanding, 1)) ||
        find_all_but_one(search, outstanding, count < guess_count ? count : guess_count) ||
        (count < guess_count && find_all_but_one(search, outstanding, count + 1)) ||
        search_guesses(search, outstanding, false))
        return true;
    if (search->teams.count <= FEW_TEAMS)
        return false;
    list_teams(search, receiver, false);
    return search_guesses(search, outstanding, true) || search_guesses(search, outstanding, false);
}

bool tally_identify(struct state_tally outstanding, const struct envelopes *guesses,
                    const struct rank *receiver, struct envelopes *found)
{
    struct search search = {
        .guesses = guesses->list.items,
        .guess_count = guesses->list.count < GUESSES_MAX ? guesses->list.count : GUESSES_MAX,
        .found = found,
    };
    found->list.count = 0;
    bool identified = outstanding.count > 0 && outstanding.count <= INT32_MAX &&
                      identify(&search, outstanding, guesses->list.count, receiver);
    ARRAY_FREE(&search.teams);
    join_equals(found);
    return identified;
}
