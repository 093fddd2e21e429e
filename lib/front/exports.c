/* Every argument of every call is an integer or a pointer, so one word serves for each under any
 * MPI. The calls are tail calls: the back end sees the program's own return address. */
#include "front/front.h"

#define WORDS_0(WORD) NO_##WORD
#define WORDS_1(WORD) WORD(a)
#define WORDS_2(WORD) WORDS_1(WORD), WORD(b)
#define WORDS_3(WORD) WORDS_2(WORD), WORD(c)
#define WORDS_4(WORD) WORDS_3(WORD), WORD(d)
#define WORDS_5(WORD) WORDS_4(WORD), WORD(e)
#define WORDS_6(WORD) WORDS_5(WORD), WORD(f)
#define WORDS_7(WORD) WORDS_6(WORD), WORD(g)
#define WORDS_8(WORD) WORDS_7(WORD), WORD(h)
#define WORDS_9(WORD) WORDS_8(WORD), WORD(i)
#define WORDS_10(WORD) WORDS_9(WORD), WORD(j)
#define WORDS_11(WORD) WORDS_10(WORD), WORD(k)
#define WORDS_12(WORD) WORDS_11(WORD), WORD(l)
#define WORDS_13(WORD) WORDS_12(WORD), WORD(m)

#define PARAMETER(word) uintptr_t word
#define NO_PARAMETER void
#define ARGUMENT(word) word
#define NO_ARGUMENT
#define PARAMETERS(count) WORDS_##count(PARAMETER)

#define JUMP(target, count) ((int (*)(PARAMETERS(count)))(target))(WORDS_##count(ARGUMENT))

#define DEFINE_EXPORT(ENTRY_POINT, Name, count)                                                    \
    EXPORTED int ENTRY_POINT##_##Name(PARAMETERS(count));                                          \
    int ENTRY_POINT##_##Name(PARAMETERS(count))                                                    \
    {                                                                                              \
        /* Acquire: the back end is set up before its slot is filled. */                           \
        return JUMP(                                                                               \
            __atomic_load_n(&front_slots[EXPORT_##Name][PREFIX_##ENTRY_POINT], __ATOMIC_ACQUIRE),  \
            count);                                                                                \
    }                                                                                              \
    static int first_##ENTRY_POINT##_##Name(PARAMETERS(count))                                     \
    {                                                                                              \
        return JUMP(front_connect(EXPORT_##Name, PREFIX_##ENTRY_POINT), count);                    \
    }
#define DEFINE_EXPORTS(Name, count) DEFINE_EXPORT(MPI, Name, count) DEFINE_EXPORT(PMPI, Name, count)
EXPORT_LIST(DEFINE_EXPORTS)

#define FIRST_JUMPS(Name, count)                                                                   \
    { (mpi_function)first_MPI_##Name, (mpi_function)first_PMPI_##Name },
mpi_function front_slots[EXPORT_COUNT][PREFIX_COUNT] = { EXPORT_LIST(FIRST_JUMPS) };

#define NAME(Name, count) "PMPI_" #Name,
const char *const front_names[EXPORT_COUNT] = { EXPORT_LIST(NAME) };
