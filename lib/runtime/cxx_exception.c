#include "runtime/cxx_exception.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "format/libraries.h"
#include "format/textbuf.h"
#include "runtime/call_count.h"
#include "runtime/throw_stack.h"
#include "stack/arch.h"
#include "stack/image.h"
#include "stack/interpreter.h"
#include "stack/peek.h"
#include "system/task.h"

enum {
    THREADS = 128,
    READERS = 8,
    BASES_DEEP_MAX = 16,
    HEADER_BYTES_MAX = 256, /* what the run-time keeps in front of an exception */
    WHAT_SLOT = 2,          /* after the two destructors */
    BASE_IS_VIRTUAL = 1,
    BASE_OFFSET_SHIFT = 8,
    /* The program's own what() may be slow, and it might never have called it. */
    OWN_WHATS_PER_TICK = 16,
    SETTLED_TICKS = 2,
    FORGOTTEN_TICKS = 3000 / STATE_TICK_MS,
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

/* How to get the text of one type. TEXT_MESSAGE is the run-time's what() where it only returns the
 * pointer that follows the table of methods, as for std::runtime_error. */
struct reader {
    const struct type_info *type;
    enum {
        TEXT_NONE,
        TEXT_POINTER,
        TEXT_NUMBER,
        TEXT_MESSAGE,
        TEXT_LIBRARY_WHAT,
        TEXT_OWN_WHAT
    } way;
    ptrdiff_t offset; /* of its std::exception */
};

struct thrown {
    const char *object;
    struct reader reader;
    const struct throw_stack *stack;
    uint64_t site; /* for when there is no stack */
    uint64_t script_line, call_count;
    bool text_waits;
    char text[REASON_TEXT_MAX];
};

static struct thread {
    _Atomic pid_t tid;
    bool is_busy;
    uint32_t tick; /* of the latest throw */
    void *(*find_globals)(void);
    const struct globals *globals;
    const struct thrown *latest;
    struct thrown thrown[2]; /* outside a handler, and inside one */
    struct throw_stacks stacks;
    struct reader readers[READERS];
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
    int saved_errno = errno;
    for (unsigned i = 0; is_on && !self && !was_refused && i < THREADS; i++) {
        unsigned index = thread_count++ % THREADS;
        pid_t tid = threads[index].tid;
        if ((!tid || !task_exists(tid)) &&
            atomic_compare_exchange_strong(&threads[index].tid, &tid, task_self())) {
            threads[index].latest = NULL;
            threads[index].find_globals = NULL;
            threads[index].thrown[0].stack = NULL;
            memset(&threads[index].stacks, 0, tid ? sizeof threads[index].stacks : 0);
            self = &threads[index];
        }
    }
    was_refused = is_on && !self;
    errno = saved_errno;
    return self;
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
    struct reader *reader = &self->readers[(uintptr_t)type / sizeof *type % READERS];
    if (reader->type == type)
        return *reader;
    const char *base = find_std_exception(type, object, 0);
    *reader = (struct reader){ type, TEXT_NONE, base ? base - object : 0 };
    if (base && !is_in_runtime(what_of(base)))
        reader->way = TEXT_OWN_WHAT;
    else if (base)
        reader->way = (uintptr_t)what_of(base)(base) == peek_word((uintptr_t)base + sizeof(void *))
                          ? TEXT_MESSAGE
                          : TEXT_LIBRARY_WHAT;
    else if (!strcmp(type->name, "PKc") || !strcmp(type->name, "Pc") ||
             strstr(type->name, "NSt7__cxx1112basic_stringIc") == type->name)
        reader->way = TEXT_POINTER;
    else if (!strcmp(type->name, "i"))
        reader->way = TEXT_NUMBER;
    return *reader;
}

static void take_text(const struct reader *reader, const char *object, char *to)
{
    struct textbuf text = textbuf_on(to, REASON_TEXT_MAX);
    const char *from = NULL;
    if (reader->way == TEXT_MESSAGE || reader->way == TEXT_LIBRARY_WHAT ||
        (reader->way == TEXT_OWN_WHAT && own_whats > 0 && own_whats-- > 0))
        from = what_of(object + reader->offset)(object + reader->offset);
    else if (reader->way == TEXT_POINTER)
        from = *(const char *const *)object;
    else if (reader->way == TEXT_NUMBER)
        textbuf_add_int(&text, *(const int *)object);
    textbuf_add(&text, from ? from : "");
}

/* For TEXT_MESSAGE, from another thread or a handler: the exception may be gone at any moment. */
static void peek_text(const struct thrown *thrown, char *to)
{
    uint64_t at = (uintptr_t)thrown->object + (uint64_t)thrown->reader.offset;
    peek_string(peek_word(at + sizeof(void *)), to, REASON_TEXT_MAX);
}

static __attribute__((noinline)) void note_slowly(struct thread *thread, struct thrown *thrown,
                                                  const struct type_info *type)
{
    int saved_errno = errno;
    thread->is_busy = true;
    if (thrown->reader.type != type)
        thrown->reader = reader_for(type, thrown->object);
    thrown->script_line = interpreter_site();
    take_text(&thrown->reader, thrown->object, thrown->text);
    thread->is_busy = false;
    errno = saved_errno;
}

void cxx_exception_thrown(void *exception, void *type, void *(*find_globals)(void), void *cfa)
{
    struct thread *thread = self ? self : join();
    if (!thread || thread->is_busy)
        return;
    if (thread->find_globals != find_globals) {
        thread->globals = find_globals();
        thread->find_globals = find_globals;
    }
    /* One that is thrown during unwinding is caught there, or ends the process. */
    if (thread->globals->uncaught)
        return;
    bool is_inner = thread->globals->caught;
    struct thrown *thrown = &thread->thrown[is_inner];
    const struct throw_stack *stack =
        throw_stack_find(&thread->stacks, cfa, is_inner ? thread->thrown[0].stack : NULL);

    thread->tick = atomic_load_explicit(&tick, memory_order_relaxed);
    thrown->object = exception;
    thrown->call_count = call_count_now();
    thrown->stack = stack;
    thrown->site = stack ? 0 : arch_site_at((uintptr_t)arch_return_slot(cfa));
    /* A routine throw matters only while its exception exists, so its text can wait. */
    thrown->text_waits = stack && stack->is_repeated && !stack->is_under_python &&
                         thrown->reader.type == type && thrown->reader.way == TEXT_MESSAGE;
    if (!thrown->text_waits)
        note_slowly(thread, thrown, type);
    thread->latest = thrown;
}

/* An exception that std::rethrow_exception brought from another thread has its stack there. */
static const struct thrown *origin_of(const struct thrown *thrown, const char *text)
{
    for (unsigned i = 0; i < THREADS && i < thread_count; i++) {
        const struct thrown *other = &threads[i].thrown[0];
        if (other != thrown && other->object == thrown->object &&
            other->reader.type == thrown->reader.type && !other->text_waits &&
            strncmp(other->text, text, sizeof other->text) == 0)
            return other;
    }
    return thrown;
}

static void describe(const struct thrown *thrown, enum words_stage stage, struct reason *reason)
{
    reason->source = WORDS_CXX;
    reason->stage = stage;
    reason->call_count = thrown->call_count;
    peek_string(peek_word((uintptr_t)&thrown->reader.type->name), reason->type,
                sizeof reason->type);
    memcpy(reason->text, thrown->text, sizeof reason->text - 1);
    reason->text[sizeof reason->text - 1] = '\0';
    if (thrown->text_waits)
        peek_text(thrown, reason->text);

    thrown = origin_of(thrown, reason->text);
    const struct throw_stack *stack = thrown->stack;
    reason->frames[0] = thrown->site;
    reason->depth = !stack;
    for (; stack && reason->depth < stack->depth; reason->depth++)
        reason->frames[reason->depth] = stack->frames[reason->depth];
    if (thrown->script_line && !thrown->text_waits)
        reason->frames[reason->depth++] = thrown->script_line;
}

static bool is_caught(const struct thrown *thrown, uint64_t header)
{
    uint64_t object = (uintptr_t)thrown->object;
    /* The header of one that was thrown again starts with a pointer to it. */
    return object - header <= HEADER_BYTES_MAX || peek_word(header) == object;
}

/* NULL if the thread has got over its exceptions. */
static const struct thrown *current(const struct thread *thread, enum words_stage *stage)
{
    const struct thrown *latest = thread->latest, *outer = &thread->thrown[0];
    struct globals now;
    if (!latest || !task_exists(thread->tid) || !peek((uintptr_t)thread->globals, &now, sizeof now))
        return NULL;
    *stage = now.uncaught ? WORDS_UNWINDING : now.caught ? WORDS_HANDLING : WORDS_HANDLED;
    if (*stage == WORDS_HANDLED)
        return outer->stack && !outer->stack->is_repeated && tick - thread->tick <= FORGOTTEN_TICKS
                   ? outer
                   : NULL;
    /* With `throw;` an older one may be on its way out again. */
    if (now.caught && !is_caught(latest, now.caught) && is_caught(outer, now.caught))
        return outer;
    return *stage == WORDS_UNWINDING || is_caught(latest, now.caught) ? latest : NULL;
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
