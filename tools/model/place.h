/* Places in a program's code, and stacks of them. Both are interned in a `struct places`: equal
 * places are one pointer, across ranks and whatever address the object was loaded at. All their
 * text is safe to show (base/text.h). */
#ifndef MPIWHY_MODEL_PLACE_H
#define MPIWHY_MODEL_PLACE_H

#include "base/strbuf.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum place_owner {
    OWNER_USER,   /* the program, and the libraries and packages that it uses */
    OWNER_MPI,    /* MPI, its transports, and bindings such as mpi4py */
    OWNER_SYSTEM, /* libc, a language's runtime or interpreter, or no known object */
    OWNER_MPIWHY,
};

enum place_language {
    LANGUAGE_UNKNOWN,
    LANGUAGE_C,
    LANGUAGE_CXX,
    LANGUAGE_FORTRAN,
    LANGUAGE_PYTHON,
};

enum place_binary {
    BINARY_FOUND,
    BINARY_REBUILT, /* its build id differs from the run's, so it gave no names or lines */
    BINARY_MISSING,
};

enum { SOURCE_CONTEXT = 2, SOURCE_LINES = 2 * SOURCE_CONTEXT + 1 };

/* Lines of source, as safe text. The place's own line is lines[SOURCE_CONTEXT]. */
struct source_quote {
    const char *lines[SOURCE_LINES]; /* NULL before the start and past the end of the file */
    bool edited;                     /* the file changed after the job started */
};

struct place {
    const char *object;       /* path of the binary; NULL for a script or an address in no object */
    uint64_t offset;          /* the address as addr2line takes it */
    const char *function;     /* readable; NULL if unknown */
    uint64_t function_offset; /* from the function's start; shown when there is no line */
    const char *file;         /* with its directory, where known; NULL if unknown */
    int line;                 /* 0 if unknown */
    const struct place *inlined_into; /* the call that the compiler replaced by this code */
    enum place_owner owner;
    /* Of OWNER_USER code that was installed, and not written here: "PETSc", "h5py", "lmp". */
    const char *package;
    enum place_language language;
    enum place_binary binary;
    /* For a job from a bundle, whose source files are not to be looked for; else NULL. */
    const struct source_quote *quote;
    /* Set by places_intern: one pointer for all places that read the same, such as two calls on
     * one line, or the copies of an unrolled loop. Fold ranks by it. */
    const struct place *source;
    const char *text, *at; /* likewise: see place_text and place_at */
};

/* Accepts NULL. */
static inline const struct place *place_source(const struct place *place)
{
    return place ? place->source : NULL;
}

struct stack {
    size_t depth;
    const struct place *const *frames; /* innermost first; an inlined call is a frame of its own */
    /* Which frames are the user's own code, as load/symbols/owner.h decides. */
    const bool *own;
    size_t site; /* the one of them to show first; `depth` if there is none */
};

/* Fills `own`, which starts false, and returns the site. */
typedef size_t stack_judge(const struct place *const *frames, size_t depth, bool *own);

struct places;

struct places *places_create(void);
void places_destroy(struct places *places); /* accepts NULL */

/* Copies `place` and its strings. Its `inlined_into` must be interned already. */
const struct place *places_intern(struct places *places, const struct place *place);

/* `frames` are interned places, innermost first; what each was inlined into is added. */
const struct stack *places_intern_stack(struct places *places, const struct place *const *frames,
                                        size_t count, stack_judge *judge);

/* The stack's site: the innermost place in the user's own code, or NULL. Accepts NULL. */
const struct place *stack_user_place(const struct stack *stack);

/* The user's own frames that led to the site, innermost first. Accepts NULL. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `index` is declared */
#define STACK_FOR_EACH_CALLER(index, stack)                                                        \
    for (size_t index = (stack) ? (stack)->site + 1 : 0; (stack) && (index) < (stack)->depth;      \
         (index)++)                                                                                \
        if ((stack)->own[index])
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether both have the same site and callers. Accepts NULL, which is like no other. */
bool stacks_read_alike(const struct stack *a, const struct stack *b);

/* The nearest callers that have a line or a name: "solve() at a.c:9, from main() at a.c:20". ""
 * for none, and for NULL. */
const char *stack_callers(struct arena *arena, const struct stack *stack);

/* The way from the site through libraries to `call`: "PETSc VecNorm › MPI_Allreduce". Just `call`
 * if there is nothing between. Either may be NULL, and the result may be "". */
const char *stack_way(struct arena *arena, const struct stack *stack, const char *call);
#define STACK_STEP "›"

/* The place, or what it was inlined into, if that is OWNER_USER; else NULL. Without the stack it
 * may be in a library: prefer stack_user_place. Accepts NULL. */
const struct place *place_user_place(const struct place *place);

/* "energy() at forces.c:88", "energy()+0x1c in solver", "solver+0x11c9", or for NULL "an unknown
 * place". */
const char *place_text(const struct place *place);

/* Without the function when there is a line: "forces.c:88" and " at forces.c:88"; "" for NULL. */
const char *place_text_short(const struct place *place);
const char *place_at(const struct place *place);

#endif
