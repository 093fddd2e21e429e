#include "stack/r.h"

#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <unistd.h>

#include "format/textbuf.h"
#include "stack/address.h"
#include "stack/image.h"
#include "stack/memo.h"
#include "stack/peek.h"
#include "stack/r_source.h"
#include "stack/script.h"
#include "system/keep_errno.h"
#include "system/task.h"

enum { CONTEXTS_MAX = 4 * STACK_MAX_FRAMES, SCOPES_MAX = 32, NESTING_MAX = 8, IS_FUNCTION = 4 };

/* R's own interface may allocate or jump, so its memory is read. These are the starts of its
 * RCNTXT and SEXPREC, alike in R 3 and 4. */
struct context {
    uint64_t outer;
    int kind;
    sigjmp_buf jump;
    int counts[2];
    uint64_t arguments, function, caller_scope, call, scope;
};

struct object {
    uint64_t bits, attributes, collector[2];
    uint64_t head, tail, tag; /* a vector has its length, its room and its first item here */
};

enum { SYMBOL = 1, PAIRS = 2, CALL = 6, INTEGER = 13, REAL = 14, STRINGS = 16, TYPE_MASK = 31 };

/* A package has no file. The loader knows it by this name, as it knows site-packages. */
static const char PACKAGE_FOLDER[] = "R-packages/";

bool r_is_running;

static struct {
    const uint64_t *innermost;
    uint64_t global_scope, base_scope, base_namespace;
    const char *error_message;
    const struct image *image;
    pthread_t thread;
    pid_t tid;
} r;

static struct r_script script;
static struct memo known; /* by a call's words and its function */

bool r_is_the_program(void)
{
    return strcmp(program_invocation_short_name, "R") == 0 &&
           dlsym(RTLD_DEFAULT, "R_GlobalContext");
}

static uint64_t variable(const char *name)
{
    return peek_word((uintptr_t)dlsym(RTLD_DEFAULT, name));
}

void r_init(void)
{
    if (!r_is_the_program() || task_self() != getpid())
        return;
    const char *(*error_message)(void) = dlsym(RTLD_DEFAULT, "R_curErrorBuf");

    r.innermost = dlsym(RTLD_DEFAULT, "R_GlobalContext");
    r.global_scope = variable("R_GlobalEnv");
    r.base_scope = variable("R_BaseEnv");
    r.base_namespace = variable("R_BaseNamespace");
    r.error_message = error_message ? error_message() : "";
    r.image = image_at((uintptr_t)dlsym(RTLD_DEFAULT, "Rf_eval"));
    r.thread = pthread_self();
    r.tid = getpid();
    r_source_read(&script);

    /* The outermost context runs in the base scope, which proves the layout. */
    uint64_t outermost = *r.innermost;
    for (uint64_t outer; (outer = peek_word(outermost));)
        outermost = outer;
    r_is_running = r.image && r.base_scope &&
                   peek_word(outermost + offsetof(struct context, scope)) == r.base_scope;
}

/* R's thread may read its own memory directly, except in a signal handler. */
static void read_bytes(uint64_t address, void *bytes, size_t size, bool is_safe)
{
    if (is_safe && address)
        memcpy(bytes, (const void *)(uintptr_t)address, size);
    else if (!peek(address, bytes, size))
        memset(bytes, 0, size);
}

static struct object read_object(uint64_t address, bool is_safe)
{
    struct object object;

    read_bytes(address, &object, sizeof object, is_safe);
    return object;
}

static unsigned type_of(struct object object)
{
    return object.bits & TYPE_MASK;
}

/* Of a symbol, or a single string; else empty. */
static void read_text(struct object object, char text[R_WORD_BYTES], bool is_safe)
{
    uint64_t characters = type_of(object) == SYMBOL                        ? object.head
                          : type_of(object) == STRINGS && object.head == 1 ? object.tag
                                                                           : 0;
    uint64_t length = characters ? read_object(characters, is_safe).head : 0;

    length = length < R_WORD_BYTES ? length : R_WORD_BYTES - 1;
    if (length)
        read_bytes(characters + offsetof(struct object, tag), text, length, is_safe);
    text[length] = '\0';
}

static void add_word(struct r_call *call, uint64_t word)
{
    if (word && call->count < R_CALL_WORDS)
        call->words[call->count++] = word;
}

static void add_words(struct r_call *call, uint64_t address, bool is_called, int nesting,
                      bool is_safe)
{
    struct object object = read_object(address, is_safe);
    unsigned type = type_of(object);
    char text[R_WORD_BYTES];
    double real;

    memcpy(&real, &object.tag, sizeof real);
    if (type == SYMBOL || type == STRINGS) {
        read_text(object, text, is_safe);
        if (type == STRINGS || text[0] != '%')
            add_word(call, r_word_of_text(text, strlen(text), is_called));
    } else if (object.head == 1 && (type == INTEGER || (type == REAL && isfinite(real)))) {
        add_word(call, r_word_of_number(type == REAL ? real : (int32_t)object.tag));
    }
    /* In `package::name(...)` the last word of the head is the one that is called. */
    for (int i = 0; nesting < NESTING_MAX && i < R_CALL_WORDS && (type == CALL || type == PAIRS);
         i++) {
        struct object next = read_object(object.tail, is_safe);

        add_words(call, object.tag, false, NESTING_MAX, is_safe);
        add_words(call, object.head, type == CALL || (is_called && type_of(next) != PAIRS),
                  nesting + 1, is_safe);
        object = next;
        type = type_of(next) == PAIRS ? PAIRS : 0;
    }
}

static void name_function(uint64_t call, char name[R_WORD_BYTES], bool is_safe)
{
    struct object head = read_object(read_object(call, is_safe).head, is_safe);

    if (type_of(head) == CALL) { /* package::name or list$name */
        struct object second = read_object(read_object(head.tail, is_safe).tail, is_safe);
        head = type_of(second) == PAIRS ? read_object(second.head, is_safe) : second;
    }
    read_text(head, name, is_safe);
    if (!name[0])
        memcpy(name, "<anonymous>", sizeof "<anonymous>");
}

/* Empty for the user's code. A package's scopes lie in one that is named "imports:PACKAGE". */
static void name_package(uint64_t scope, char name[R_WORD_BYTES], bool is_safe)
{
    static const char IMPORTS[] = "imports:";

    for (int i = 0; i < SCOPES_MAX && scope && scope != r.global_scope; i++) {
        if (scope == r.base_namespace || scope == r.base_scope) {
            memcpy(name, "base", sizeof "base");
            return;
        }
        struct object object = read_object(scope, is_safe);
        struct object attributes = read_object(object.attributes, is_safe);

        if (object.tail == r.base_namespace && type_of(attributes) == PAIRS) {
            read_text(read_object(attributes.head, is_safe), name, is_safe);
            if (strncmp(name, IMPORTS, sizeof IMPORTS - 1) == 0) {
                memmove(name, name + sizeof IMPORTS - 1, R_WORD_BYTES - sizeof IMPORTS + 1);
                return;
            }
        }
        scope = object.tail;
    }
    name[0] = '\0';
}

/* Moves `*address` past the next context of a function. */
static bool next_function(uint64_t *address, struct context *context, bool is_safe)
{
    for (int i = 0; *address && i < CONTEXTS_MAX; i++) {
        read_bytes(*address, context, sizeof *context, is_safe);
        *address = context->outer;
        if (context->kind & IS_FUNCTION)
            return true;
    }
    return false;
}

struct frame {
    char function[R_WORD_BYTES], package[R_WORD_BYTES];
    bool is_top_level;
    struct r_call call; /* that it is making; empty if not known */
};

/* An argument is evaluated late, so the function that wrote a call need not be the next one out. */
static void read_frame(struct frame *frame, uint64_t scope, uint64_t outer, bool is_safe)
{
    struct context context;
    bool is_found = false;

    for (int i = 0; !is_found && i < CONTEXTS_MAX && next_function(&outer, &context, is_safe); i++)
        is_found = context.scope == scope;
    frame->is_top_level = !is_found && scope == r.global_scope;
    frame->call.count = 0;
    name_package(scope, frame->package, is_safe);
    if (frame->is_top_level)
        memcpy(frame->function, "<script>", sizeof "<script>");
    else
        name_function(is_found ? context.call : 0, frame->function, is_safe && is_found);
}

static uint64_t learn_address(const struct frame *frame, uint64_t key)
{
    KEEP_ERRNO;
    char package[R_WORD_BYTES + sizeof PACKAGE_FOLDER];
    struct textbuf text = textbuf_on(package, sizeof package);
    int line =
        r_source_line(script.text, &frame->call, frame->is_top_level ? NULL : frame->function);

    textbuf_add(&text, PACKAGE_FOLDER);
    textbuf_add(&text, frame->package);
    const char *file = frame->package[0] ? package : line ? script.path : "<R>";
    uint64_t address = script_address(file, line, frame->function);

    memo_put(&known, key, address);
    return address;
}

static uint64_t address_of(const struct frame *frame)
{
    uint64_t key = script_mix_text(script_mix_text(0, frame->function), frame->package);

    for (size_t i = 0; i < frame->call.count; i++)
        key = memo_mix(key, frame->call.words[i]);
    uint64_t address = memo_get(&known, key | 1);

    return address                ? address
           : memo_is_full(&known) ? STACK_SCRIPT_BIT
                                  : learn_address(frame, key | 1);
}

static bool is_binding(const struct frame *frame)
{
    return strcmp(frame->package, "Rmpi") == 0 || strcmp(frame->package, "pbdMPI") == 0;
}

/* The innermost function, and then for each call the function that made it. Of several calls by one
 * function, as in try(print(f(x))), the innermost that has a line stands for all. */
static size_t take_lines(uint64_t address, uint64_t *lines, size_t max, bool skips_binding,
                         bool is_safe)
{
    struct frame frame;
    struct context context;
    uint64_t outer = address, own_scope = 0;
    size_t count = 0, own_at = 0;
    bool has_line = false;

    if (!max || !next_function(&outer, &context, is_safe))
        return 0;
    for (int i = 0; i < CONTEXTS_MAX && (!i || next_function(&address, &context, is_safe)); i++) {
        uint64_t scope = i ? context.caller_scope : context.scope;
        bool is_same = scope == own_scope;

        if (count == max && !is_same)
            break;
        if (is_same && has_line)
            continue;
        read_frame(&frame, scope, address, is_safe);
        if (skips_binding && is_binding(&frame))
            continue;
        uint64_t without_line = address_of(&frame);
        if (frame.package[0]) {
            lines[count++] = without_line;
            continue;
        }
        if (i)
            add_words(&frame.call, context.call, false, 0, is_safe);
        own_at = is_same ? own_at : count++;
        own_scope = scope;
        lines[own_at] = address_of(&frame);
        has_line = lines[own_at] != without_line;
    }
    return count;
}

static bool is_own_thread(void)
{
    return r_is_running && pthread_equal(pthread_self(), r.thread);
}

uint64_t r_frame_of_self(void)
{
    return is_own_thread() ? *r.innermost : 0;
}

uint64_t r_frame_of_thread(pid_t tid)
{
    return r_is_running && tid == r.tid ? peek_word((uintptr_t)r.innermost) : 0;
}

uint64_t r_site(void)
{
    uint64_t site;

    return take_lines(r_frame_of_self(), &site, 1, true, true) ? site : 0;
}

static size_t take_all(uint64_t *address, uint64_t *lines, size_t max, bool is_safe)
{
    size_t count = take_lines(*address, lines, max, is_safe, is_safe);

    *address = 0;
    return count;
}

size_t r_take_lines(uint64_t *address, uint64_t *lines, size_t max)
{
    return take_all(address, lines, max, false);
}

size_t r_take_own_lines(uint64_t *address, uint64_t *lines, size_t max)
{
    return take_all(address, lines, max, true);
}

uint64_t r_mix_own_frames(uint64_t key)
{
    uint64_t lines[STACK_MAX_FRAMES];

    for (size_t i = take_lines(r_frame_of_self(), lines, STACK_MAX_FRAMES, true, true); i-- > 0;)
        key = memo_mix(memo_mix(0, key), lines[i]);
    return key;
}

bool r_is_interpreter(uint64_t address)
{
    return image_holds(r.image, address);
}

bool r_is_error_message(const void *bytes, size_t length)
{
    return is_own_thread() && length && strlen(r.error_message) == length &&
           memcmp(bytes, r.error_message, length) == 0;
}
