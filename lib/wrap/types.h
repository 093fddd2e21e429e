/* Datatypes and operators as plain numbers. While editing. */
#ifndef MPIWHY_WRAP_TYPES_H
#define MPIWHY_WRAP_TYPES_H

#include "format/names.h"
#include "wrap/errors.h"
#include "wrap/frame.h"

enum { TYPE_CACHE_BITS = 8 };

struct type_facts {
    MPI_Datatype type;
    uint64_t size; /* 0 for a handle that is no datatype */
    _Alignas(16) uint8_t code;
};

extern HIDDEN struct type_facts type_cache[1 << TYPE_CACHE_BITS];
/* By the same index: how often a type has been forgotten there. */
extern HIDDEN uint32_t type_frees[1 << TYPE_CACHE_BITS];
/* And the latest that the program has made, until it is freed. MPI can be asked about that one with
 * no risk of an error. */
extern HIDDEN MPI_Datatype types_made[1 << TYPE_CACHE_BITS];

void type_learn(struct type_facts *facts, MPI_Datatype type);
/* After a call that makes one. From any thread, and not while editing. */
void type_made(struct entry_point entry_point, int result, const MPI_Datatype *made);
/* Forgets the type, since its handle will be used again. */
int wrap_Type_free(struct entry_point entry_point, MPI_Datatype *type);
/* For a process that starts MPI again. */
void types_forget_all(void);

/* Where the type's facts are if they are known. */
static inline struct type_facts *type_cached(MPI_Datatype type)
{
    return &type_cache[hash_index(HANDLE_KEY(type), TYPE_CACHE_BITS)];
}

static inline bool type_is_made(MPI_Datatype type)
{
    return type &&
           __atomic_load_n(&types_made[type_cached(type) - type_cache], __ATOMIC_RELAXED) == type;
}

/* Valid until the next call. */
static inline const struct type_facts *type_facts(MPI_Datatype type)
{
    struct type_facts *facts = type_cached(type);

    if (RARELY(__atomic_load_n(&facts->type, __ATOMIC_RELAXED) != type))
        type_learn(facts, type);
    return facts;
}

static inline uint64_t type_bytes(int64_t count, MPI_Datatype type)
{
    return RARELY(count < 0) ? 0 : (uint64_t)count * type_facts(type)->size;
}

/* Says how much data the call moves. */
static inline void frame_amount(struct frame *frame, int64_t count, MPI_Datatype type)
{
    const struct type_facts *facts = type_facts(type);
    uint64_t elements = (uint64_t)count;

    if (RARELY(count < 0)) {
        errors_note_count(count);
        elements = 0;
    }
    frame->call->count = elements > UINT32_MAX ? UINT32_MAX : (uint32_t)elements;
    frame->call->type = facts->code;
    frame->call->bytes = elements * facts->size;
    frame->profile->bytes += elements * facts->size;
}

/* A code of format/names.h. */
static inline uint8_t operator_code(MPI_Op op)
{
    uint8_t code = OP_FIRST_NAMED;

#define MATCH_OPERATOR(NAME)                                                                       \
    if (op == MPI_##NAME)                                                                          \
        return code;                                                                               \
    code++;
    OP_LIST(MATCH_OPERATOR)
    return OP_USER;
}

#endif
