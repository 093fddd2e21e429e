#include "diagnose/hangs/kinds.h"
#include "diagnose/hangs/steps.h"

/* In larger teams, a member that has gone on is shown at the call of one that did the same. */
enum { MEMBERS_READ_MAX = 256 };

/* NULL if it is no longer on record. */
static const struct state_call *disputed_call(struct vote *vote, const struct job_member *member)
{
    const struct dispute *dispute = vote->dispute;
    if (dispute->kind != DISPUTE_MISSING || member->record->collectives >= dispute->number)
        return disputes_call_at(&vote->hang->waits->disputes, member, dispute->number);
    return rank_reached_finalize(member->rank)
               ? finalize_call(member->rank, &vote->hang->findings->arena)
               : NULL;
}

static bool party_key(struct vote *vote, const struct job_member *member, uint64_t *key)
{
    struct disputes *disputes = &vote->hang->waits->disputes;
    uint32_t hash = 0;
    if (vote->dispute->kind == DISPUTE_MISSING) {
        *key = member->record->collectives >= vote->dispute->number;
        return true;
    }
    if (vote->dispute->kind == DISPUTE_SEQUENCE) {
        bool known = disputes_hash_at(disputes, member, vote->dispute->number, &hash);
        *key = hash;
        return known;
    }
    const struct state_call *call = disputed_call(vote, member);
    if (call)
        *key = hash_mix(hash_mix((uint32_t)call->tag, call->bytes),
                        call->flags & STATE_CALL_SIDES_DIFFER);
    return call != NULL;
}

/* A member that has left the call has its path only in its history. Past the histories that can be
 * afforded, the same call site is then taken for the same path. */
static const struct stack *stack_of(struct vote *vote, const struct party *party,
                                    const struct rank *rank, const struct state_call *call)
{
    if (!call || !call->path)
        return NULL;
    if (rank == party->rank || rank_history_if_few(rank, &vote->hang->waits->disputes.fetched))
        return rank_path(rank, call->path);
    const struct stack *at_hand = rank_call_stack(rank, call);
    const struct stack *first = party->call ? rank_call_stack(party->rank, party->call) : NULL;
    if (at_hand && !stacks_read_alike(at_hand, first))
        return at_hand;
    bool is_alike =
        party->call && rank_place(rank, call->site) == rank_place(party->rank, party->call->site);
    return is_alike ? rank_path(party->rank, party->call->path) : NULL;
}

static void add_to_row(struct vote *vote, const struct party *party,
                       const struct job_member *member)
{
    const struct dispute *dispute = vote->dispute;
    const struct state_call *call = NULL;
    if (team_size(dispute->team) <= MEMBERS_READ_MAX ||
        member->record->collectives == dispute->number)
        call = disputed_call(vote, member);
    const struct rank *rank = call ? member->rank : party->rank;
    call = call ? call : party->call;
    const struct place *place = call ? rank_user_place(rank, call->site)
                                     : rank_user_place(member->rank, member->record->last_site);
    const struct stack *stack = stack_of(vote, party, rank, call);
    place = stack_user_place(stack) ? stack_user_place(stack) : place;

    uint64_t key = hash_mix((uintptr_t)party, (uintptr_t)place_source(place));
    STACK_FOR_EACH_CALLER (i, stack)
        key = hash_mix(key, (uintptr_t)stack->frames[i]->source);
    key = hash_mix(key, (uintptr_t)member->rank->world);
    struct row *row = map_record(&vote->rows, key, &vote->hang->findings->arena, sizeof *row);
    if (!row->party)
        *row = (struct row){
            .party = party, .rank = member->rank, .call = call, .place = place, .stack = stack
        };
    rankset_add(&row->ranks, member->rank->number);
}

static void add_member(struct vote *vote, const struct job_member *member)
{
    uint64_t key = 0;
    bool in_world = member->rank->world->index == vote->world;
    if (!rank_is_steady(member->rank) || !party_key(vote, member, &key)) {
        if (in_world && member->record->collectives < vote->dispute->number)
            rankset_add(&vote->absent, member->rank->number);
        return;
    }
    struct party *party =
        map_record(&vote->parties, key, &vote->hang->findings->arena, sizeof *party);
    if (!party->rank) {
        party->rank = member->rank;
        party->call = disputed_call(vote, member);
    }
    party->size++;
    if (member->rank->world == party->rank->world)
        rankset_add(&party->ranks, member->rank->number);
    add_to_row(vote, party, member);
}

static int compare_members(const void *left, const void *right)
{
    const struct rank *a = ((const struct job_member *)left)->rank;
    const struct rank *b = ((const struct job_member *)right)->rank;
    return COMPARE(a->index, b->index);
}

static void choose_largest(struct vote *vote)
{
    for (size_t i = 0; i < vote->parties.count; i++) {
        const struct party *party = vote->parties.entries[i].value;
        if (!vote->largest || party->size > vote->largest->size) {
            vote->rival = vote->largest;
            vote->largest = party;
        } else if (!vote->rival || party->size > vote->rival->size) {
            vote->rival = party;
        }
    }
    /* Roles on an intercommunicator are meant to differ, so that numbers decide nothing. */
    vote->tie = !vote->rival || vote->rival->size == vote->largest->size ||
                vote->dispute->kind == DISPUTE_ROOTS;
}

void vote_take(struct vote *vote)
{
    const struct job_team *team = vote->dispute->team;
    ARRAY(struct job_member) members = { 0 };
    for (int i = 0; i < team_size(team); i++)
        if (team_member(team, i)->rank)
            ARRAY_PUSH(&members, *team_member(team, i));
    ARRAY_SORT(&members, compare_members);
    vote->world = members.items[0].rank->world->index;
    for (size_t i = 0; i < members.count; i++)
        add_member(vote, &members.items[i]);
    ARRAY_FREE(&members);
    choose_largest(vote);
}

void vote_free(struct vote *vote)
{
    for (size_t i = 0; i < vote->parties.count; i++)
        rankset_free(&((struct party *)vote->parties.entries[i].value)->ranks);
    for (size_t i = 0; i < vote->rows.count; i++)
        rankset_free(&((struct row *)vote->rows.entries[i].value)->ranks);
    map_free(&vote->parties);
    map_free(&vote->rows);
    rankset_free(&vote->absent);
}

bool vote_blames(const struct vote *vote, const struct party *party)
{
    if (vote->dispute->kind == DISPUTE_SIDES)
        return party->call->flags & STATE_CALL_SIDES_DIFFER;
    return vote->tie || party != vote->largest;
}
