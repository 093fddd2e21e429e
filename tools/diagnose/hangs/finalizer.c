#include "diagnose/hangs/kinds.h"
#include "format/libraries.h"

/* Of Python, Cython, Fortran, R and Julia. */
static const char FUNCTIONS[] =
    "__del__ *__dealloc__* __pyx_tp_dealloc_* __pyx_tp_finalize_* *::__final_* R_gc R_gc_internal "
    "R_RunWeakRefFinalizer R_RunPendingFinalizers RunFinalizers run_finalizer run_finalizers "
    "jl_gc_* ijl_gc_*";

/* The user's function that it is, or that it called; or else the frame itself. NULL if none. */
static const struct place *find_finalizer(const struct stack *stack)
{
    const struct place *called = NULL;
    for (size_t i = 0; stack && i < stack->depth; i++) {
        const struct place *frame = stack->frames[i];
        called = stack->own[i] ? frame : called;
        if ((frame->function && library_name_matches(FUNCTIONS, frame->function)) ||
            (frame->file && library_name_matches("weakref.py", frame->file)))
            return called ? called : frame;
    }
    return NULL;
}

void finalizer_note(struct hang *hang, struct finding *finding)
{
    for (size_t i = 0; i < finding->sites.count; i++) {
        const struct finding_site *site = &finding->sites.items[i];
        const struct place *finalizer = site->call ? find_finalizer(site->stack) : NULL;
        if (!finalizer)
            continue;
        finding_rule(finding, "finalizer");
        finding_summary(finding, "a finalizer, %s, called %s on %s: %s", place_text(finalizer),
                        site->call, describe_ranks(hang->job->words, site->world, &site->ranks),
                        finding->summary);
        finding_hint(finding, "a finalizer runs when its object is freed or garbage-collected, "
                              "which happens at different times on different ranks. Close the "
                              "object by an explicit call that all ranks make.");
        return;
    }
}
