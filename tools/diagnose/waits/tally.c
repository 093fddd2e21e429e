#include "diagnose/waits/tally.h"

/* Each hash tried has one chance in 2^32 of fitting by accident, which also bounds the search. */
enum { STEPS_MAX = 20000, GUESSES_MAX = 256, RUN_MAX = 4096 };

struct search {
    const struct envelope *guesses;
    size_t guess_count;
    const struct rank *receiver;
    struct envelopes *found;
    bool one_unknown; /* all messages but one must be among the guesses */
    int steps_left;
};

static bool same_envelope(const struct envelope *a, const struct envelope *b)
{
    return a->team == b->team && a->tag == b->tag;
}

static void add_found(struct envelopes *found, struct envelope envelope)
{
    for (size_t i = 0; i < found->list.count; i++)
        if (same_envelope(&found->list.items[i], &envelope)) {
            found->list.items[i].count += envelope.count;
            return;
        }
    ARRAY_PUSH(&found->list, envelope);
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

/* Whether `rest` is messages whose tags rise by `stride`, which is 0 or 1. */
static bool find_series(struct search *search, struct state_tally rest, uint32_t stride)
{
    uint64_t rise = (uint64_t)stride * rest.count * (rest.count - 1) / 2;
    uint64_t first = (rest.tags - rise) / rest.count;
    if (rest.tags < rise || (rest.tags - rise) % rest.count != 0 ||
        first + (uint64_t)stride * (rest.count - 1) > INT32_MAX)
        return false;

    for (size_t i = 0; i < search->receiver->team_count; i++) {
        const struct state_team *team = &search->receiver->teams[i];
        search->steps_left--;
        if (team->kind != STATE_TEAM_COMM ||
            hash_series(team->id, (int32_t)first, rest.count, stride) != rest.hashes)
            continue;
        for (uint32_t n = 0; n < (stride ? rest.count : 1); n++)
            ARRAY_PUSH(&search->found->list, (struct envelope){ team->id, (int32_t)(first + n),
                                                                stride ? 1 : rest.count });
        return true;
    }
    return false;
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
        struct state_tally without = {
            .count = rest.count - 1,
            .hashes = rest.hashes - state_message_hash(guess->team, guess->tag),
            .tags = rest.tags - (uint64_t)guess->tag,
        };
        if (find_rest(search, without, i + 1)) {
            add_found(search->found, (struct envelope){ guess->team, guess->tag, 1 });
            return true;
        }
    }
    return false;
}

bool tally_identify(struct state_tally outstanding, const struct envelopes *guesses,
                    const struct rank *receiver, struct envelopes *found)
{
    found->list.count = 0;
    if (outstanding.count == 0 || outstanding.count > INT32_MAX)
        return false;
    struct search search = {
        .guesses = guesses->list.items,
        .guess_count = guesses->list.count < GUESSES_MAX ? guesses->list.count : GUESSES_MAX,
        .receiver = receiver,
        .found = found,
        .one_unknown = true,
        .steps_left = STEPS_MAX,
    };
    if (find_rest(&search, outstanding, 0))
        return true;
    if (outstanding.count <= RUN_MAX && find_series(&search, outstanding, 1))
        return true;
    search.one_unknown = false;
    search.steps_left = STEPS_MAX;
    return find_rest(&search, outstanding, 0);
}
