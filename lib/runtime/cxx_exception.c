#include "runtime/cxx_exception.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "format/libraries.h"
#include "format/textbuf.h"
#include "runtime/call_count.h"
#include "runtime/throw_stack.h"
#include "stack/image.h"
#include "stack/peek.h"
#include "stack/python.h"
#include "system/task.h"

enum {
    THREADS = 128,
    BASES_DEEP_MAX = 16,
    HEADER_BYTES_MAX = 256, /* what the run-time keeps in front of an exception */
    WHAT_SLOT = 2,          /* after the two destructors */
    BASE_IS_VIRTUAL = 1,
    BASE_OFFSET_SHIFT = 8,
    /* The program's own what() may be slow, and it might never have called it. */
    OWN_WHATS_PER_TICK = 16,
    SETTLED_TICKS = 2,
};

struct type_info {
    const struct type_info *const *methods; /* its own type is just before them */
    const char *name;
    union {
        const struct type_info *only_base;
        struct {
            uint32_t flags, count;
            struct {
                const struct type_info *type;
                long offset_and_flags;
            } list[1];
        } bases;
    };
};

struct globals {
    uint64_t caught; /* the header of the exception whose handler runs */
    uint32_t uncaught;
};

typedef const char *what_function(const void *exception);

/* How to get the text of one type. */
struct reader {
    const struct type_info *type;
    enum { TEXT_NONE, TEXT_POINTER, TEXT_NUMBER, TEXT_LIBRARY_WHAT, TEXT_OWN_WHAT } way;
    ptrdiff_t offset; /* of its std::exception */
};

struct thrown {
    uint64_t object, site, script_line, call_count;
    const char *type;
    const struct throw_stack *stack;
    char text[REASON_TEXT_MAX];
};

static struct thread {
    _Atomic pid_t tid;
    bool is_busy;
    uint32_t tick; /* of the latest throw */
    const struct globals *globals;
    struct reader reader;
    const struct thrown *latest;
    struct thrown thrown[2]; /* outside a handler, and inside one */
    struct throw_stacks stacks;
} threads[THREADS];

static _Thread_local struct thread *self __attribute__((tls_model("initial-exec")));
static atomic_uint thread_count, tick;
static atomic_int own_whats = OWN_WHATS_PER_TICK;
static bool is_on;

void cxx_exception_start(void)
{
    is_on = true;
}

void cxx_exception_tick(void)
{
    tick++;
    own_whats = OWN_WHATS_PER_TICK;
    throw_stack_tick();
}

/* NULL when every place is taken by a thread that lives. */
static __attribute__((noinline)) struct thread *join(void)
{
    static _Thread_local bool was_refused;
    if (was_refused)
        return NULL;
    for (unsigned i = 0; i < THREADS; i++) {
        unsigned index = thread_count++ % THREADS;
        pid_t tid = threads[index].tid;
        if ((!tid || !task_exists(tid)) &&
            atomic_compare_exchange_strong(&threads[index].tid, &tid, task_self())) {
            threads[index].latest = NULL;
            threads[index].thrown[0].stack = NULL;
            memset(&threads[index].stacks, 0, tid ? sizeof threads[index].stacks : 0);
            return self = &threads[index];
        }
    }
    was_refused = true;
    return NULL;
}

static const char *find_std_exception(const struct type_info *type, const char *object, int depth)
{
    const char *kind = type->methods[-1] ? type->methods[-1]->name : "";
    if (strcmp(type->name, "St9exception") == 0)
        return object;
    if (depth == BASES_DEEP_MAX)
        return NULL;
    if (strstr(kind, "__si_class_type_info"))
        return find_std_exception(type->only_base, object, depth + 1);
    const char *found = NULL;
    const __typeof__(*type->bases.list) *base = type->bases.list;
    for (uint32_t i = 0; !found && strstr(kind, "__vmi_class") && i < type->bases.count; i++) {
        long offset = base[i].offset_and_flags >> BASE_OFFSET_SHIFT;
        if (base[i].offset_and_flags & BASE_IS_VIRTUAL)
            memcpy(&offset, *(const char *const *)object + offset, sizeof offset);
        found = find_std_exception(base[i].type, object + offset, depth + 1);
    }
    return found;
}

static what_function *what_of(const char *std_exception)
{
    return (*(what_function *const *const *)std_exception)[WHAT_SLOT];
}

static bool is_in_runtime(what_function *function)
{
    char path[IMAGE_PATH_MAX];
    const struct image *image = image_at((uintptr_t)function);
    if (image)
        image_path(image, path);
    return image && library_role(path) == LIBRARY_SYSTEM;
}

/* Types that are thrown in turn must not be examined each time. */
static __attribute__((noinline)) struct reader reader_for(const struct type_info *type,
                                                          const char *object)
{
    static _Thread_local struct reader known[8];
    struct reader *reader = &known[(uintptr_t)type / sizeof *type % 8];
    if (reader->type == type)
        return *reader;
    const char *base = find_std_exception(type, object, 0);
    *reader = (struct reader){ type, TEXT_NONE, base ? base - object : 0 };
    if (base)
        reader->way = is_in_runtime(what_of(base)) ? TEXT_LIBRARY_WHAT : TEXT_OWN_WHAT;
    else if (!strcmp(type->name, "PKc") || !strcmp(type->name, "Pc") ||
             strstr(type->name, "NSt7__cxx1112basic_stringIc") == type->name)
        reader->way = TEXT_POINTER;
    else if (!strcmp(type->name, "i"))
        reader->way = TEXT_NUMBER;
    return *reader;
}

static void take_text(const struct reader *reader, const char *object, char *to)
{
    const char *text = NULL;
    *to = '\0';
    if (reader->way == TEXT_LIBRARY_WHAT ||
        (reader->way == TEXT_OWN_WHAT && own_whats > 0 && own_whats-- > 0)) {
        text = what_of(object + reader->offset)(object + reader->offset);
    } else if (reader->way == TEXT_POINTER) {
        text = *(const char *const *)object;
    } else if (reader->way == TEXT_NUMBER) {
        struct textbuf number = textbuf_on(to, REASON_TEXT_MAX);
        textbuf_add_int(&number, *(const int *)object);
    }
    if (text) {
        size_t length = strnlen(text, REASON_TEXT_MAX - 1);
        memcpy(to, text, length);
        to[length] = '\0';
    }
}

void cxx_exception_thrown(void *exception, void *type, void *globals, void *caller, void *cfa)
{
    const struct globals *now = globals;
    /* One that is thrown during unwinding is caught there, or ends the process. */
    if (!is_on || now->uncaught)
        return;
    int saved_errno = errno;
    struct thread *thread = self ? self : join();
    if (thread && !thread->is_busy) {
        struct thrown *thrown = &thread->thrown[now->caught != 0];
        thread->is_busy = true;
        thread->tick = atomic_load_explicit(&tick, memory_order_relaxed);
        thread->globals = now;
        if (thread->reader.type != type)
            thread->reader = reader_for(type, exception);
        thrown->object = (uintptr_t)exception;
        thrown->site = (uintptr_t)caller - 1;
        thrown->script_line = python_site();
        thrown->call_count = call_count_now();
        thrown->type = thread->reader.type->name;
        thrown->stack =
            throw_stack_find(&thread->stacks, cfa, now->caught ? thread->thrown[0].stack : NULL);
        take_text(&thread->reader, exception, thrown->text);
        thread->latest = thrown;
        thread->is_busy = false;
    }
    errno = saved_errno;
}

static void describe(const struct thrown *thrown, enum words_stage stage, struct reason *reason)
{
    const struct throw_stack *stack = thrown->stack;
    reason->source = WORDS_CXX;
    reason->stage = stage;
    reason->call_count = thrown->call_count;
    peek_string((uintptr_t)thrown->type, reason->type, sizeof reason->type);
    memcpy(reason->text, thrown->text, sizeof reason->text - 1);
    reason->text[sizeof reason->text - 1] = '\0';
    reason->frames[0] = thrown->site;
    for (reason->depth = 1; stack && reason->depth < stack->depth; reason->depth++)
        reason->frames[reason->depth] = stack->frames[reason->depth];
    if (thrown->script_line)
        reason->frames[reason->depth++] = thrown->script_line;
}

/* NULL if the thread has got over its exceptions. */
static const struct thrown *current(const struct thread *thread, enum words_stage *stage)
{
    const struct thrown *latest = thread->latest;
    struct globals now;
    if (!latest || !task_exists(thread->tid) || !peek((uintptr_t)thread->globals, &now, sizeof now))
        return NULL;
    *stage = now.uncaught ? WORDS_UNWINDING : now.caught ? WORDS_HANDLING : WORDS_HANDLED;
    const struct thrown *outer = &thread->thrown[0];
    if (*stage == WORDS_HANDLED)
        return outer->stack && !outer->stack->is_repeated ? outer : NULL;
    bool is_outer = latest->object - now.caught > HEADER_BYTES_MAX &&
                    outer->object - now.caught <= HEADER_BYTES_MAX;
    return *stage == WORDS_HANDLING && is_outer ? outer : latest;
}

bool cxx_exception_describe(pid_t tid, struct reason *reason)
{
    const struct thrown *best = NULL;
    enum words_stage best_stage = WORDS_STAGES, stage;
    for (unsigned i = 0; i < THREADS && i < thread_count; i++) {
        const struct thread *thread = &threads[i];
        bool is_wanted = tid ? thread->tid == tid : tick - thread->tick >= SETTLED_TICKS;
        const struct thrown *thrown = is_wanted ? current(thread, &stage) : NULL;
        if (thrown && stage < best_stage) {
            best = thrown;
            best_stage = stage;
        }
    }
    if (best)
        describe(best, best_stage, reason);
    return best;
}
