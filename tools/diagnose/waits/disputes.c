#include "diagnose/waits/disputes.h"

/* In larger intercommunicators, only the latest collective has its roots checked. */
enum { ROOTS_CHECKED_MEMBERS_MAX = 64 };

/* The members that have made the same collectives, as one of them. */
struct cohorts {
    ARRAY(const struct job_member *) list;
};

bool call_is_rooted(const struct state_call *call)
{
    return call_has(call->call, CALL_FROM_ROOT | CALL_TO_ROOT);
}

bool calls_meet(const struct state_call *a, const struct state_call *b)
{
    return call_matches_as(a->call) == call_matches_as(b->call);
}

bool calls_differ_in_bytes(const struct state_call *a, const struct state_call *b)
{
    return (a->flags & b->flags & STATE_CALL_SAME_BYTES) && a->bytes != b->bytes;
}

static bool is_inter(const struct job_team *team)
{
    return team->size[0] && team->size[1];
}

/* Another operator gives a wrong result, but the same traffic. */
static bool calls_clash(const struct job_team *team, const struct state_call *a,
                        const struct state_call *b)
{
    return !calls_meet(a, b) ||
           (!is_inter(team) && (a->peer != b->peer || calls_differ_in_bytes(a, b)));
}

static bool is_collective(const struct state_call *call, uint64_t team, uint64_t number)
{
    return call->team == team && call_has(call->call, CALL_COLLECTIVE) &&
           call->collective.number == number;
}

static const struct state_call *call_at_hand(const struct job_member *member, uint64_t number)
{
    const struct rank *rank = member->rank;
    for (size_t i = 0; i < rank->thread_count; i++)
        if (is_collective(&rank->threads[i].call, member->record->id, number))
            return &rank->threads[i].call;
    for (size_t i = 0; i < rank->request_count; i++)
        if (is_collective(&rank->requests[i].call, member->record->id, number))
            return &rank->requests[i].call;
    return NULL;
}

const struct state_call *disputes_call_at(struct disputes *disputes,
                                          const struct job_member *member, uint64_t number)
{
    if (!member->rank || number == 0 || member->record->collectives < number)
        return NULL;
    const struct state_call *call = call_at_hand(member, number);
    const struct rank_history *history =
        call ? NULL : rank_history_if_few(member->rank, &disputes->fetched);
    for (size_t i = history ? history->collectives.count : 0; i-- > 0 && !call;)
        if (is_collective(&history->collectives.calls[i], member->record->id, number))
            call = &history->collectives.calls[i];
    return call;
}

static const uint32_t *look_up_hash(struct disputes *disputes, const struct job_member *member,
                                    uint64_t number)
{
    const struct state_call *call = disputes_call_at(disputes, member, number);
    if (call)
        return &call->collective.hash;
    int power = __builtin_ctzll(number);
    if (number != UINT64_C(1) << power || power >= STATE_CHECKPOINTS)
        return NULL;
    const struct rank_history *history = rank_history_if_few(member->rank, &disputes->fetched);
    if (!history || !history->checkpoints)
        return NULL;
    return &history->checkpoints[member->record - member->rank->teams].hashes[power];
}

static uint64_t cohort_key(const struct state_team *record)
{
    return hash_mix(hash_mix(record->id, record->collectives), record->hash);
}

bool disputes_hash_at(struct disputes *disputes, const struct job_member *member, uint64_t number,
                      uint32_t *hash)
{
    if (!member->rank || number == 0 || member->record->collectives < number)
        return false;
    if (member->record->collectives == number) {
        *hash = member->record->hash;
        return true;
    }
    void **slot = map_slot(&disputes->hashes, hash_mix(cohort_key(member->record), number));
    if (!*slot)
        *slot = (void *)look_up_hash(disputes, member, number);
    if (*slot)
        *hash = *(const uint32_t *)*slot;
    return *slot != NULL;
}

static int compare_cohorts(const void *left, const void *right)
{
    const struct state_team *a = (*(const struct job_member *const *)left)->record;
    const struct state_team *b = (*(const struct job_member *const *)right)->record;
    return a->collectives != b->collectives ? COMPARE(a->collectives, b->collectives)
                                            : COMPARE(a->hash, b->hash);
}

static void list_cohorts(const struct job_team *team, struct cohorts *cohorts)
{
    struct map seen = { 0 };
    uint64_t previous = 0;
    cohorts->list.count = 0;
    for (int i = 0; i < team_size(team); i++) {
        const struct job_member *member = team_member(team, i);
        if (!member->rank || member->record->collectives == 0 || !rank_is_steady(member->rank))
            continue;
        uint64_t key = cohort_key(member->record);
        if (key != previous && !map_get(&seen, key)) {
            map_put(&seen, key, cohorts);
            ARRAY_PUSH(&cohorts->list, member);
        }
        previous = key;
    }
    map_free(&seen);
    ARRAY_SORT(&cohorts->list, compare_cohorts);
}

/* Back through what a ring can hold, and then from checkpoint to checkpoint. */
static uint64_t earlier_number(uint64_t number, uint64_t latest)
{
    if (number == 1 || latest - number < STATE_COLLECTIVES)
        return number - 1;
    return UINT64_C(1) << (63 - __builtin_clzll(number - 1));
}

/* `a` has made no more collectives than `b`. The result's number is 0 if they agree. */
static struct dispute compare_members(struct disputes *disputes, const struct job_member *a,
                                      const struct job_member *b)
{
    struct dispute found = { .kind = DISPUTE_SEQUENCE };
    uint64_t latest = a->record->collectives;
    for (uint64_t number = latest; number && !found.agreed;
         number = earlier_number(number, latest)) {
        uint32_t hash_a, hash_b;
        if (!disputes_hash_at(disputes, b, number, &hash_b) ||
            !disputes_hash_at(disputes, a, number, &hash_a))
            continue;
        if (hash_a == hash_b)
            found.agreed = number;
        else
            found.number = number;
    }
    return found;
}

/* In this order each cohort's calls must begin the next one's, so neighbours are all to compare. */
static struct dispute compare_sequences(struct disputes *disputes, const struct cohorts *cohorts)
{
    struct dispute first = { 0 };
    for (size_t i = 1; i < cohorts->list.count && first.number != 1; i++) {
        if (first.number && disputes->fetched.count == JOB_HISTORIES_MAX)
            break;
        struct dispute found =
            compare_members(disputes, cohorts->list.items[i - 1], cohorts->list.items[i]);
        if (found.number && (!first.number || found.number < first.number))
            first = found;
    }
    return first;
}

static bool plainly_differ(const struct cohorts *cohorts)
{
    for (size_t i = 1; i < cohorts->list.count; i++)
        if (cohorts->list.items[i - 1]->record->collectives ==
            cohorts->list.items[i]->record->collectives)
            return true;
    return false;
}

/* The blocking collective on the team that the member is in, or NULL. */
static const struct state_call *current_call(const struct job_member *member)
{
    for (size_t i = 0; member->rank && i < member->rank->thread_count; i++) {
        const struct rank_thread *thread = &member->rank->threads[i];
        if (thread_is_blocked(thread) &&
            is_collective(&thread->call, member->record->id, member->record->collectives))
            return &thread->call;
    }
    return NULL;
}

/* MPI does not number its collectives: members that are out of step may still meet in one. */
static bool all_in_one_call(const struct job_team *team)
{
    const struct state_call *first = current_call(team_member(team, 0));
    for (int i = 1; first && i < team_size(team); i++) {
        const struct state_call *call = current_call(team_member(team, i));
        if (!call || calls_clash(team, first, call))
            return false;
    }
    return first != NULL;
}

static void find_jams(struct disputes *disputes, const struct cohorts *cohorts,
                      struct dispute *dispute)
{
    if (all_in_one_call(dispute->team))
        return;
    const struct state_call *first = NULL, *previous = NULL;
    for (size_t i = 0; i < cohorts->list.count; i++) {
        const struct job_member *member = cohorts->list.items[i];
        const struct state_call *call = disputes_call_at(disputes, member, dispute->number);
        if (first && call && calls_clash(dispute->team, first, call))
            dispute->jams[0] = dispute->number;
        dispute->out_of_step |= first && call && !calls_meet(first, call);
        first = first ? first : call;

        call = current_call(member);
        if (previous && call && previous->collective.number == call->collective.number &&
            calls_clash(dispute->team, previous, call))
            dispute->jams[1] = call->collective.number;
        previous = call ? call : previous;
    }
}

static bool role_fits(const struct job_member *member, const struct state_call *call,
                      const struct job_member *root, const struct state_call *root_call)
{
    if (!((member->record->flags ^ root->record->flags) & STATE_TEAM_SIDE_B))
        return member == root || call->tag == PEER_NONE;
    /* The root of a v form records no amount. */
    return call->tag == root->record->rank &&
           (root_call->bytes == 0 || root_call->bytes == call->bytes);
}

static bool roots_fit(struct disputes *disputes, const struct job_team *team, uint64_t number)
{
    const struct job_member *root = NULL;
    const struct state_call *root_call = NULL;
    bool all_known = true;
    for (int i = 0; i < team_size(team) && !root; i++) {
        root_call = disputes_call_at(disputes, team_member(team, i), number);
        if (root_call && !call_is_rooted(root_call))
            return true;
        all_known &= root_call != NULL;
        if (root_call && root_call->tag == PEER_ROOT)
            root = team_member(team, i);
    }
    for (int i = 0; i < team_size(team) && root; i++) {
        const struct job_member *member = team_member(team, i);
        const struct state_call *call = disputes_call_at(disputes, member, number);
        if (call && !role_fits(member, call, root, root_call))
            return false;
    }
    return root || !all_known;
}

static struct dispute check_roots(struct disputes *disputes, const struct job_team *team,
                                  const struct cohorts *cohorts)
{
    for (int i = 0; i < team_size(team); i++)
        if (team_member(team, i)->rank && !rank_is_steady(team_member(team, i)->rank))
            return (struct dispute){ 0 };
    uint64_t least = cohorts->list.items[0]->record->collectives;
    uint64_t back = team_size(team) <= ROOTS_CHECKED_MEMBERS_MAX ? STATE_COLLECTIVES : 1;
    for (uint64_t n = least > back ? least - back + 1 : 1; n && n - 1 <= least; n++)
        if (!roots_fit(disputes, team, n))
            return (struct dispute){
                .kind = DISPUTE_ROOTS, .agreed = n - 1, .number = n, .jams = { n }
            };
    return (struct dispute){ 0 };
}

static struct dispute check_sides(const struct job_team *team)
{
    for (int i = 0; i < team_size(team); i++) {
        const struct job_member *member = team_member(team, i);
        const struct state_call *call = current_call(member);
        if (!call || !(call->flags & STATE_CALL_SIDES_DIFFER) || !rank_is_steady(member->rank))
            continue;
        uint64_t n = call->collective.number;
        return (
            struct dispute){ .kind = DISPUTE_SIDES, .agreed = n - 1, .number = n, .jams = { n } };
    }
    return (struct dispute){ 0 };
}

static struct dispute check_counts(const struct job *job, const struct job_team *team)
{
    uint64_t least = UINT64_MAX, most = 0;
    for (int i = 0; job->finished && i < team_size(team); i++) {
        const struct job_member *member = team_member(team, i);
        if (!member->rank)
            continue;
        if (!rank_is_proven(member->rank) || (member->record->flags & STATE_TEAM_FOREIGN))
            return (struct dispute){ 0 };
        uint64_t count = member->record->collectives;
        least = count < least ? count : least;
        most = count > most ? count : most;
    }
    if (least >= most)
        return (struct dispute){ 0 };
    return (struct dispute){ .kind = DISPUTE_MISSING, .agreed = least, .number = least + 1 };
}

static void examine(struct disputes *disputes, const struct job *job, const struct job_team *team,
                    const struct cohorts *cohorts)
{
    if (cohorts->list.count == 0)
        return;
    struct dispute found = compare_sequences(disputes, cohorts);
    if (!found.number)
        found = is_inter(team) ? check_roots(disputes, team, cohorts) : check_sides(team);
    if (!found.number)
        found = check_counts(job, team);
    if (!found.number)
        return;
    found.team = team;
    if (found.kind == DISPUTE_SEQUENCE)
        find_jams(disputes, cohorts, &found);
    map_put(&disputes->by_team, team->id, arena_copy(&disputes->arena, &found, 1, sizeof found));
}

void disputes_find(struct disputes *disputes, const struct job *job)
{
    *disputes = (struct disputes){ 0 };
    struct cohorts cohorts = { 0 };
    ARRAY(const struct job_team *) later = { 0 };
    /* The teams that are known to be at fault come first, as only so many histories are fetched. */
    for (size_t i = 0; i < job->teams.count; i++) {
        const struct job_team *team = job->teams.items[i];
        if (team_size(team) < 2)
            continue;
        list_cohorts(team, &cohorts);
        if (cohorts.list.count == 1 || plainly_differ(&cohorts))
            examine(disputes, job, team, &cohorts);
        else
            ARRAY_PUSH(&later, team);
    }
    for (size_t i = 0; i < later.count; i++) {
        list_cohorts(later.items[i], &cohorts);
        examine(disputes, job, later.items[i], &cohorts);
    }
    ARRAY_FREE(&cohorts.list);
    ARRAY_FREE(&later);
}

void disputes_free(struct disputes *disputes)
{
    map_free(&disputes->by_team);
    map_free(&disputes->hashes);
    map_free(&disputes->fetched);
    arena_free(&disputes->arena);
}
