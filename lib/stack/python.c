#include "stack/python.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stack/image.h"
#include "stack/memo.h"
#include "stack/peek.h"
#include "stack/python_code.h"
#include "stack/script.h"

enum {
    THREADS_MAX = 4096,
    FRAMES_MAX = 256,
    LINE_BYTES_IN_KEY = 32,
    OWNED_BY_C = 3,   /* and above: a frame that only marks where the evaluator was entered */
    NOT_A_SITE = 1,   /* in `sites` */
    STACK_REF_TAG = 1 /* in a frame's pointer to its code, from 3.14 */
};

/* None of these functions needs the interpreter's lock. */
static struct {
    const struct python_layout *layout; /* NULL: nothing here may be used */
    int (*is_initialized)(void);
    void *(*this_thread)(void);
    void *(*first_interpreter)(void);
    void *(*first_thread)(void *interpreter);
    uint64_t code_type;
    uint64_t evaluator, evaluator_size;
    const struct image *interpreter; /* NULL when it is linked into a program of the user's */
    size_t tid_offset;               /* in a pthread_t; 0: unknown */
} python;

static struct memo sites;

/* Set once a frame has proved the layout: a thread may then read its own without system calls. */
static atomic_bool is_proved;

static void find_evaluator(void)
{
    void *evaluator = dlsym(RTLD_DEFAULT, "_PyEval_EvalFrameDefault");
    const Elf64_Sym *symbol = NULL;
    const struct image *image = image_at(python.code_type);
    char path[IMAGE_PATH_MAX];
    Dl_info info;

    if (dladdr1(evaluator, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol) {
        python.evaluator = (uintptr_t)evaluator;
        python.evaluator_size = symbol->st_size;
        image = image_at(python.evaluator);
    }
    if (image) {
        image_path(image, path);
        python.interpreter = strstr(basename(path), "python") ? image : NULL;
    }
}

/* The interpreter knows its threads by pthread_t, behind which libc keeps the kernel's id. */
static size_t find_tid_offset(void)
{
    pid_t self = (pid_t)syscall(SYS_gettid);
    pid_t value;

    for (size_t offset = sizeof(void *); offset < 2048; offset += sizeof value)
        if (peek((uintptr_t)pthread_self() + offset, &value, sizeof value) && value == self)
            return offset;
    return 0;
}

void python_init(void)
{
    const char *(*version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");

    if (version) {
        python.is_initialized = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
        python.this_thread = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
        python.first_interpreter = dlsym(RTLD_DEFAULT, "PyInterpreterState_Head");
        python.first_thread = dlsym(RTLD_DEFAULT, "PyInterpreterState_ThreadHead");
        python.code_type = (uintptr_t)dlsym(RTLD_DEFAULT, "PyCode_Type");
    }
    if (python.is_initialized && python.this_thread && python.first_interpreter &&
        python.first_thread && python.code_type) {
        find_evaluator();
        python.tid_offset = find_tid_offset();
        python.layout = python_layout_for(version());
    }
    dlerror();
}

static bool is_running(void)
{
    return python.layout && python.is_initialized();
}

static inline uint64_t word_at(uint64_t address, bool is_safe)
{
    uint64_t word;

    if (!is_safe)
        return peek_word(address);
    memcpy(&word, (const void *)(uintptr_t)address, sizeof word);
    return word;
}

static inline uint64_t innermost_frame(uint64_t thread, bool is_safe)
{
    uint64_t frame = thread ? word_at(thread + python.layout->thread.frame, is_safe) : 0;

    if (frame && python.layout->thread.in_cframe >= 0)
        frame = word_at(frame + python.layout->thread.in_cframe, is_safe);
    return frame;
}

uint64_t python_frame_of_self(void)
{
    return is_running() ? innermost_frame((uintptr_t)python.this_thread(), false) : 0;
}

uint64_t python_frame_of_thread(pid_t tid)
{
    void *interpreter = is_running() && python.tid_offset ? python.first_interpreter() : NULL;
    uint64_t thread = interpreter ? (uintptr_t)python.first_thread(interpreter) : 0;

    for (int i = 0; thread && i < THREADS_MAX; i++) {
        uint64_t pthread = peek_word(thread + python.layout->thread.id);
        uint64_t frame = innermost_frame(thread, false);

        if (frame && (pid_t)peek_word(pthread + python.tid_offset) == tid)
            return frame;
        thread = peek_word(thread + PYTHON_THREAD_NEXT);
    }
    return 0;
}

struct frame {
    uint64_t back;
    uint64_t code; /* 0 in a frame that is only a mark */
    uint64_t instruction;
    bool is_entry; /* the evaluator was called for it */
};

static inline struct frame read_frame(uint64_t address, bool is_safe)
{
    const struct python_layout *layout = python.layout;
    unsigned mark_offset = layout->frame.mark;
    uint8_t mark = word_at(address + mark_offset / 8 * 8, is_safe) >> mark_offset % 8 * 8;
    struct frame frame = {
        .back = word_at(address + layout->frame.back, is_safe),
        .code = word_at(address + layout->frame.code, is_safe) & ~(uint64_t)STACK_REF_TAG,
        .instruction = word_at(address + layout->frame.instruction, is_safe),
        .is_entry = layout->minor < 11 || mark >= (layout->minor == 11 ? 1 : OWNED_BY_C),
    };

    if (layout->minor < 11)
        frame.instruction = (uint32_t)frame.instruction;
    if (layout->minor > 11 && frame.is_entry)
        frame.code = 0;
    return frame;
}

static bool read_line(const struct frame *frame, struct python_line *line)
{
    if (peek_word(frame->code + python_header_size(python.layout) - 8) != python.code_type ||
        !python_code_line(python.layout, frame->code, frame->instruction, line))
        return false;
    is_proved = true;
    /* From 3.13 a frame of the interpreter's own lies under a class's __init__. */
    return strcmp(line->file, "__init__") != 0;
}

size_t python_take_lines(uint64_t *address, uint64_t *lines, size_t max)
{
    struct python_line line;
    size_t count = 0;

    for (int i = 0; *address && count < max && i < FRAMES_MAX; i++) {
        struct frame frame = read_frame(*address, false);

        *address = frame.back;
        if (frame.code && read_line(&frame, &line))
            lines[count++] = script_address(line.file, line.line, line.function);
        if (frame.is_entry)
            break;
    }
    return count;
}

/* The packages of mpi4py that are written in Python; its tests and demos are programs. */
static bool is_plumbing(const char *file)
{
    return strncmp(file, "<frozen ", 8) == 0 || strstr(file, "/mpi4py/util/") ||
           strstr(file, "/mpi4py/futures/") || strstr(file, "/mpi4py/__");
}

static __attribute__((noinline)) uint64_t learn_site(const struct frame *frame, uint64_t key)
{
    int saved_errno = errno;
    struct python_line line;
    uint64_t site = NOT_A_SITE;

    if (memo_is_full(&sites))
        return 0;
    if (read_line(frame, &line) && !is_plumbing(line.file))
        site = script_address(line.file, line.line, line.function);
    memo_put(&sites, key, site);
    errno = saved_errno;
    return site;
}

/* Code is freed and its address used again, along with those of its parts, so the key also takes
 * in the start of its table of lines. */
static inline uint64_t key_of(const struct frame *frame, bool is_safe)
{
    const struct python_layout *layout = python.layout;
    uint64_t lines =
        word_at(frame->code + layout->code.lines, is_safe) + python_header_size(layout);
    uint64_t size = word_at(lines, is_safe);
    uint64_t key = memo_mix(memo_mix(size, frame->code), frame->instruction);

    for (uint64_t at = 0; at < size && at < LINE_BYTES_IN_KEY; at += 8)
        key = memo_mix(key, word_at(lines + PYTHON_LENGTH_TO_BYTES + at, is_safe));
    key = memo_mix(key, word_at(frame->code + layout->code.file, is_safe));
    key = memo_mix(key, word_at(frame->code + layout->code.name, is_safe));
    return memo_mix(key, (uint32_t)word_at(frame->code + layout->code.first_line, is_safe)) | 1;
}

static inline uint64_t find_site(bool is_safe)
{
    uint64_t address = innermost_frame((uintptr_t)python.this_thread(), is_safe);

    for (int i = 0; address && i < FRAMES_MAX; i++) {
        struct frame frame = read_frame(address, is_safe);

        if (frame.code) {
            uint64_t key = key_of(&frame, is_safe);
            uint64_t site = memo_get(&sites, key);

            if (!site)
                site = learn_site(&frame, key);
            if (site != NOT_A_SITE)
                return site;
        }
        address = frame.back;
    }
    return 0;
}

/* A build with a layout of its own must not cost system calls for ever. */
static uint64_t find_site_carefully(void)
{
    static atomic_uint tries;
    int saved_errno = errno;

    if (tries >= 100)
        return 0;
    tries++;
    uint64_t site = find_site(false);
    errno = saved_errno;
    return site;
}

uint64_t python_site(void)
{
    if (!is_running())
        return 0;
    return atomic_load_explicit(&is_proved, memory_order_relaxed) ? find_site(true)
                                                                  : find_site_carefully();
}

uint64_t python_own_frame(void)
{
    if (!is_proved)
        python_site();
    return is_running() && is_proved ? innermost_frame((uintptr_t)python.this_thread(), true) : 0;
}

size_t python_take_own_lines(uint64_t *address, uint64_t *lines, size_t max)
{
    size_t count = 0;

    for (int i = 0; *address && count < max && i < FRAMES_MAX; i++) {
        struct frame frame = read_frame(*address, true);
        uint64_t key = frame.code ? key_of(&frame, true) : 0;
        uint64_t line = key ? memo_get(&sites, key) : NOT_A_SITE;

        /* The last of the room is kept for the lines that call MPI. */
        if (!line && sites.count < MEMO_ENTRIES * 3 / 4)
            line = learn_site(&frame, key);
        if (line != NOT_A_SITE)
            lines[count++] = line;
        *address = frame.back;
        if (frame.is_entry)
            break;
    }
    return count;
}

uint64_t python_mix_own_frames(uint64_t key)
{
    uint64_t address = python_own_frame();

    key = memo_mix(0, key);
    for (int i = 0; address && i < FRAMES_MAX; i++) {
        struct frame frame = read_frame(address, true);

        if (frame.code)
            key = memo_mix(key, key_of(&frame, true));
        address = frame.back;
    }
    return key;
}

bool python_is_evaluator(uint64_t address)
{
    return address - python.evaluator < python.evaluator_size;
}

bool python_is_interpreter(uint64_t address)
{
    return python.interpreter && image_holds(python.interpreter, address);
}
