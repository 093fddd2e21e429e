#include "support/random.h"
#include "support/simulator.h"

#include <string.h>

enum { EXCHANGES_MAX = 9, TAGS = 3, SMALL = 8, LARGE = 1 << 30 };

#define PICK(seed, array) ((array)[random_below(seed, COUNT_OF(array))])

static void append(struct sim_program *program, int rank, struct state_call call)
{
    program->calls[rank][program->lengths[rank]++] = call;
}

static uint64_t pick_comm(uint64_t *seed)
{
    return random_below(seed, 4) ? BUILDER_WORLD : SIM_SECOND_COMM;
}

static int pick_rank(const struct sim_program *program, uint64_t *seed)
{
    return (int)random_below(seed, (size_t)program->size);
}

static void add_message(struct sim_program *program, uint64_t *seed, bool wildcards)
{
    static const uint16_t sends[] = { CALL_Send, CALL_Send, CALL_Ssend, CALL_Isend, CALL_Issend };
    static const uint16_t receives[] = { CALL_Recv, CALL_Irecv };
    int from = pick_rank(program, seed);
    int to = (from + 1 + (int)random_below(seed, (size_t)program->size - 1)) % program->size;
    struct state_call call = { .call = PICK(seed, sends), .team = pick_comm(seed), .peer = to };
    call.tag = (int32_t)random_below(seed, TAGS);
    call.bytes = random_below(seed, 3) ? SMALL : LARGE;
    append(program, from, call);

    call.peer = wildcards && !random_below(seed, 3) ? PEER_ANY : from;
    call.tag = wildcards && !random_below(seed, 3) ? TAG_ANY : call.tag;
    call.call = PICK(seed, receives);
    call.bytes = wildcards ? LARGE : call.bytes;
    append(program, to, call);
}

static void add_shift(struct sim_program *program, uint64_t *seed)
{
    struct state_call call = { .call = CALL_Sendrecv, .team = pick_comm(seed), .tag = TAGS };
    call.bytes = call.receive.bytes = random_below(seed, 2) ? SMALL : LARGE;
    call.receive.tag = TAGS;
    for (int rank = 0; rank < program->size; rank++) {
        call.peer = (rank + 1) % program->size;
        call.receive.peer = (rank + program->size - 1) % program->size;
        append(program, rank, call);
    }
}

static void add_collective(struct sim_program *program, uint64_t *seed)
{
    static const uint16_t calls[] = { CALL_Barrier, CALL_Allreduce, CALL_Bcast,
                                      CALL_Reduce,  CALL_Ibarrier,  CALL_Ibcast };
    struct state_call call = { .call = PICK(seed, calls), .team = pick_comm(seed) };
    if (call_has(call.call, CALL_FROM_ROOT | CALL_TO_ROOT))
        call.peer = call.tag = pick_rank(program, seed);
    if (call.call != CALL_Barrier && call.call != CALL_Ibarrier) {
        call.flags = STATE_CALL_SAME_BYTES;
        call.bytes = SMALL;
    }
    for (int rank = 0; rank < program->size; rank++)
        append(program, rank, call);
}

static void make_mistake(struct sim_program *program, uint64_t *seed)
{
    int rank = pick_rank(program, seed);
    if (program->lengths[rank] < 2)
        return;
    size_t at = random_below(seed, (size_t)program->lengths[rank] - 1);
    struct state_call *call = &program->calls[rank][at];
    struct state_call old = *call;
    bool is_collective = call_has(call->call, CALL_COLLECTIVE);
    switch (random_below(seed, 5)) {
    case 0:
        memmove(call, call + 1, ((size_t)--program->lengths[rank] - at) * sizeof *call);
        break;
    case 1:
        call[0] = call[1];
        call[1] = old;
        break;
    case 2:
        call->team = call->team == BUILDER_WORLD ? SIM_SECOND_COMM : BUILDER_WORLD;
        break;
    case 3:
        call->tag += !is_collective;
        break;
    default:
        if (!is_collective)
            call->peer = pick_rank(program, seed);
        else if (call_has(call->call, CALL_FROM_ROOT | CALL_TO_ROOT))
            call->peer = call->tag = pick_rank(program, seed);
    }
}

/* All ranks take part in the exchanges in one order, which is why the program is correct. */
void sim_generate(struct sim_program *program, uint64_t *seed, int mistakes, bool wildcards)
{
    *program = (struct sim_program){ .size = 2 + (int)random_below(seed, SIM_RANKS_MAX - 1) };
    for (size_t left = 2 + random_below(seed, EXCHANGES_MAX); left > 0; left--) {
        size_t choice = random_below(seed, 10);
        if (choice < 6)
            add_message(program, seed, wildcards);
        else if (choice < 9)
            add_collective(program, seed);
        else
            add_shift(program, seed);
        if (!random_below(seed, 2))
            append(
                program, pick_rank(program, seed),
                (struct state_call){ .call = random_below(seed, 2) ? CALL_Waitall : CALL_Waitany });
    }
    for (int i = 0; i < mistakes; i++)
        make_mistake(program, seed);
    for (int rank = 0; rank < program->size; rank++) {
        append(program, rank, (struct state_call){ .call = CALL_Waitall });
        append(program, rank, (struct state_call){ .call = CALL_Finalize });
    }
}
