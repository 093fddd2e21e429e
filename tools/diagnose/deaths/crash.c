#include "base/human.h"
#include "base/text.h"
#include "diagnose/causes/causes.h"
#include "diagnose/deaths/death.h"
#include "model/events.h"
#include "model/last_words.h"
#include "model/rank_facts.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

enum {
    PAGE_BYTES = 4096,
    BELOW_POINTER_BYTES = 64 * 1024,  /* how far under the stack pointer a probe may reach */
    TOP_ERROR_BYTES = 2 * PAGE_BYTES, /* the stack's top is known only roughly */
    NULL_REACH_BYTES = 64 * 1024,
    RECURSION_FRAMES = 8,
};

/* Beyond any array on a stack: such a stack pointer is on a coroutine's stack, or corrupt. */
#define FRAME_BYTES_MAX (UINT64_C(1) << 38)

static bool is_overflow(const struct state_fault *fault)
{
    if (fault->signal != SIGSEGV || fault->code <= 0 || fault->stack_pointer >= fault->stack_top ||
        fault->address >= fault->stack_top || fault->stack_size == STATE_UNLIMITED)
        return false;
    return fault->address + BELOW_POINTER_BYTES >= fault->stack_pointer &&
           fault->stack_top - fault->stack_pointer < FRAME_BYTES_MAX &&
           fault->stack_top - fault->address + TOP_ERROR_BYTES > fault->stack_size;
}

/* The innermost of the user's calls that fills the stack; NULL if none does. */
static const struct place *recursive_call(const struct stack *stack)
{
    for (size_t i = 0; stack && i < stack->depth; i++) {
        size_t repeats = 0;
        for (size_t j = i; j < stack->depth; j++)
            repeats += stack->frames[j] == stack->frames[i];
        if (stack->frames[i]->owner == OWNER_USER && repeats >= RECURSION_FRAMES)
            return stack->frames[i];
    }
    return NULL;
}

/* By the runtime that started the thread, or the name that compilers give a parallel region. */
static bool is_openmp_thread(const struct stack *stack)
{
    static const char *const runtimes[] = { "libgomp", "libomp", "libiomp", "libnvomp" };
    for (size_t i = 0; stack && i < stack->depth; i++) {
        const struct place *frame = stack->frames[i];
        for (size_t j = 0; frame->object && j < COUNT_OF(runtimes); j++) {
            if (text_starts_with(text_basename(frame->object), runtimes[j]))
                return true;
        }
        if (frame->function &&
            (strstr(frame->function, "._omp_fn") || strstr(frame->function, "omp_outlined")))
            return true;
    }
    return false;
}

static const char *how_to_get_more_stack(const struct rank *rank)
{
    const struct stack *stack = rank_end_stack(rank);
    if (rank->end->flags & STATE_END_MAIN_THREAD)
        return "raise the limit where the ranks run, as in `mpirun sh -c 'ulimit -s unlimited; "
               "exec ./program'`";
    if (is_openmp_thread(stack))
        return "raise OMP_STACKSIZE, which sets the stack of OpenMP's threads";
    /* A stack that was cut short does not show who started the thread. */
    if (!stack || stack->depth < 2 || recursive_call(stack))
        return "give the thread more, with OMP_STACKSIZE if it is OpenMP's, or else "
               "pthread_attr_setstacksize";
    return "give the thread more, with pthread_attr_setstacksize";
}

static void explain_overflow(struct finding *finding, const struct rank *rank)
{
    const struct state_fault *fault = &rank->end->fault;
    const struct place *place = death_place(rank);
    uint64_t lowest = fault->address < fault->stack_pointer ? fault->address : fault->stack_pointer;
    uint64_t needed = fault->stack_top - lowest;
    bool is_main = rank->end->flags & STATE_END_MAIN_THREAD;
    const char *raise = how_to_get_more_stack(rank);

    finding_summary(finding, "%s crashed with a stack overflow%s%s", finding_who(finding),
                    death_where(finding, place), death_when(rank));
    finding_evidence(finding, "SIGSEGV at address 0x%" PRIx64 ", past the end of the stack",
                     fault->address);
    const char *limit = is_main ? "the limit (ulimit -s)" : "the size of this thread's stack";
    const struct place *recursion = recursive_call(rank_end_stack(rank));
    finding_rule(finding, recursion ? "recursion" : "stack-overflow");
    if (recursion) {
        finding_evidence(finding, "the call%s repeats all the way down; %s is %s",
                         death_where(finding, recursion), limit,
                         human_bytes(fault->stack_size).text);
        finding_site(finding, rank->number, NULL, recursion);
        finding_hint(finding, "check that the recursion ends. If it must be this deep, %s.", raise);
        return;
    }
    finding_evidence(finding, "with this frame the stack needs %s or more; %s is %s",
                     human_bytes(needed).text, limit, human_bytes(fault->stack_size).text);
    bool fortran = place && place->language == LANGUAGE_FORTRAN;
    finding_hint(finding, "%s, or %s.",
                 fortran ? "make the large local arrays allocatable (or compile with gfortran's "
                           "-fno-stack-arrays, Intel's -heap-arrays)"
                         : "move the large local arrays to the heap",
                 raise);
}

static const char *fault_in_words(const struct state_fault *fault)
{
    if (fault->signal == SIGABRT)
        return "a call of abort(), as from a failed assertion, an uncaught exception or a damaged "
               "heap";
    if (fault->code <= 0)
        return "sent with kill() or raise(), not caused by an instruction";
    switch (fault->signal) {
    case SIGSEGV:
        if (fault->code == SI_KERNEL)
            return "a pointer that is no valid address at all";
        if (fault->address < NULL_REACH_BYTES)
            return "a null pointer, or an array that was never allocated";
        return fault->code == SEGV_ACCERR ? "memory that may not be used in that way"
                                          : "memory that does not exist";
    case SIGBUS:
        return "a mapped file that is too short or out of space, or a misaligned access";
    case SIGFPE:
        return fault->code == FPE_INTDIV   ? "an integer division by zero"
               : fault->code == FPE_FLTDIV ? "a floating-point division by zero"
               : fault->code == FPE_FLTOVF ? "a floating-point overflow"
               : fault->code == FPE_FLTINV ? "an invalid floating-point operation, which gives NaN"
                                           : "an arithmetic error";
    case SIGILL:
        return "an instruction that this processor does not have, or a compiler's trap";
    default:
        return "a breakpoint, or a forbidden system call";
    }
}

static bool is_in_init(const struct rank *rank)
{
    return rank_is_starting(rank) && death_is_in_call(rank);
}

static void name_cause(struct finding *finding, const struct rank *rank, const struct place *place)
{
    const struct state_fault *fault = &rank->end->fault;
    if (causes_recognise(finding, rank, ""))
        return;
    if (fault->signal == SIGABRT || death_is_in_call(rank)) {
        finding_rule(finding, fault->signal == SIGABRT ? "abort"
                              : is_in_init(rank)       ? "in-init"
                                                       : "in-call");
        return;
    }
    if (fault->signal == SIGSEGV && fault->code > 0 && fault->code != SI_KERNEL &&
        fault->address < NULL_REACH_BYTES)
        finding_rule(finding, "null-pointer");
    finding_hint(
        finding, "%s",
        place && place->language == LANGUAGE_FORTRAN
            ? "check the indices and allocations where it crashed; -fcheck=all finds most such "
              "errors."
            : "check the pointers and indices where it crashed; -fsanitize=address finds most "
              "such errors.");
}

/* The library in which the fault happened, if that is not the user's code. */
static void add_library(struct finding *finding, const struct rank *rank)
{
    const struct stack *stack = rank_end_stack(rank);
    const struct place *top = stack && stack->depth ? stack->frames[0] : NULL;
    if (death_is_in_call(rank))
        finding_evidence(finding, "it was %s", death_last_call(finding, rank));
    if (top && top->owner != OWNER_USER && top->object && rank->end->fault.code > 0 &&
        (!death_is_in_call(rank) || is_in_init(rank)))
        finding_evidence(finding, "the instruction is in %s%s%s", text_basename(top->object),
                         top->function ? ", in " : "", top->function ? top->function : "");
}

/* A fault inside an MPI call may be anybody's. It is the program's in a callback of its own, on the
 * threshold, where MPI first looks at the handles, and where data is copied or reduced. */
static bool is_about_arguments(const struct rank *rank)
{
    static const char *const movers[] = {
        "memcpy", "memmove", "_op_", "pack", "convertor", "copy"
    };
    const struct stack *stack = rank_end_stack(rank);
    if (!stack || stack->depth < 2)
        return false;
    const struct place *top = stack->frames[0];
    if (top->owner == OWNER_USER)
        return true;
    if (rank->end->fault.signal != SIGSEGV || is_in_init(rank))
        return false;
    const char *name = top->function ? top->function : "";
    for (size_t i = 0; i < COUNT_OF(movers); i++) {
        if (strstr(name, movers[i]))
            return true;
    }
    /* libc's copying routines have no exported names. */
    bool moves_data = death_thread(rank)->call.bytes > 0 || rank->request_count > 0;
    return text_starts_with(name, "PMPI_") || text_starts_with(name, "MPI_") ||
           (top->owner == OWNER_SYSTEM && !*name && moves_data);
}

struct finding *crash_explain(const struct death *death, struct findings *findings)
{
    const struct rank *rank = death->rank;
    const struct state_fault *fault = &rank->end->fault;
    const struct place *place = death_place(rank);
    struct finding *finding = death_finding(death, findings, KIND_CRASH, LAYER_APPLICATION);

    if (is_overflow(fault)) {
        explain_overflow(finding, rank);
        return finding;
    }
    const char *signal = death_signal(finding, fault->signal);
    finding_summary(finding, "%s crashed with %s%s%s", finding_who(finding),
                    fault->signal == SIGSEGV ? "a segmentation fault" : signal,
                    death_where(finding, place), death_when(rank));
    struct last_words words;
    rank_last_words(rank, &words);
    if (fault->code > 0 && fault->code != SI_KERNEL)
        finding_evidence(finding, "%s at address 0x%" PRIx64 ": %s", signal, fault->address,
                         fault_in_words(fault));
    else if (fault->signal != SIGABRT || !words.source)
        finding_evidence(finding, "%s: %s", signal, fault_in_words(fault));
    add_library(finding, rank);
    death_add_prior_error(finding, rank);
    if (!place || (death_is_in_call(rank) && !is_about_arguments(rank)))
        finding->layer = LAYER_UNKNOWN;
    name_cause(finding, rank, place);
    return finding;
}
