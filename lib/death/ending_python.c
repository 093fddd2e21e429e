#include "death/ending_python.h"

#include "death/ending_record.h"
#include "runtime/python_exception.h"
#include "runtime/r_session.h"
#include "stack/interpreter.h"
#include "stack/peek.h"
#include "system/task.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

enum {
    HEADER_WORDS_MAX = 4, /* of an object, in a free-threaded build */
    TYPE_WORDS = 48,
    TYPE_INIT_SLOT = 60, /* Py_tp_init, in the stable ABI */
};

/* Fits every calling convention of a built-in function, and a type's initialiser. */
typedef uintptr_t python_function(uintptr_t self, uintptr_t arguments, uintptr_t more);

static python_function *sys_exit, *system_exit_init, *except_hook;

static uint64_t frames[STACK_MAX_FRAMES];
static size_t depth;

static void note_stack(void)
{
    int saved_errno = errno;
    if (task_self() == ending.pid && python_site()) {
        depth = stack_of_self(frames, STACK_MAX_FRAMES);
        last_words_note_python();
    }
    errno = saved_errno;
}

static uintptr_t on_sys_exit(uintptr_t self, uintptr_t arguments, uintptr_t more)
{
    note_stack();
    return sys_exit(self, arguments, more);
}

static uintptr_t on_system_exit(uintptr_t self, uintptr_t arguments, uintptr_t more)
{
    note_stack();
    return system_exit_init(self, arguments, more);
}

/* The exit that was noted must have been caught, since another exception ends the script. */
static uintptr_t on_uncaught(uintptr_t self, uintptr_t arguments, uintptr_t more)
{
    int saved_errno = errno;
    depth = 0;
    /* At once, since a library's exit handler may block before the rank gets any further. */
    if (last_words_note_python() && ending_lock()) {
        ending_log_words(LAST_WORDS_GIVING_UP);
        ending_unlock();
    }
    errno = saved_errno;
    return except_hook(self, arguments, more);
}

/* The object stays the same, so the script can tell no difference. Its first member points to an
 * entry of the module's table: a name, and then the function. */
static void follow_function(const char *name, python_function **own, python_function *ours)
{
    void *type = dlsym(RTLD_DEFAULT, "PyCFunction_Type");
    uintptr_t *object = PYTHON(uintptr_t *, "PySys_GetObject", const char *)(name);
    if (!object || PYTHON(int, "PyObject_IsInstance", void *, void *)(object, type) != 1)
        return;
    *own = PYTHON(python_function *, "PyCFunction_GetFunction", void *)(object);
    for (int i = 0; i <= HEADER_WORDS_MAX; i++) {
        python_function *entry[2];
        if (peek(object[i], entry, sizeof entry) && entry[1] == *own) {
            ((python_function **)object[i])[1] = ours;
            return;
        }
    }
}

/* Before Python 3.10 a built-in type does not give its slots away. */
static void follow_system_exit(void)
{
    python_function **type = *(python_function ***)dlsym(RTLD_DEFAULT, "PyExc_SystemExit");
    if (!dlsym(RTLD_DEFAULT, "Py_NewRef"))
        return;
    system_exit_init =
        PYTHON(python_function *, "PyType_GetSlot", void *, int)(type, TYPE_INIT_SLOT);
    for (int i = 0; system_exit_init && i < TYPE_WORDS; i++) {
        if (type[i] == system_exit_init)
            type[i] = on_system_exit;
    }
}

void ending_python_follow(void)
{
    if (!python_frame_of_self() || !PYTHON(int, "PyGILState_Check", void)())
        return;
    follow_function("exit", &sys_exit, on_sys_exit);
    follow_function("__excepthook__", &except_hook, on_uncaught);
    follow_system_exit();
    dlerror();
}

void ending_python_recall(void)
{
    for (size_t i = 0; i < ending.depth; i++) {
        if (ending.frames[i] & STACK_SCRIPT_BIT)
            return;
    }
    if (r_is_running && ending.end->code)
        depth = r_session_error_stack(frames);
    if (depth && task_self() == ending.pid) {
        memcpy(ending.frames, frames, sizeof frames);
        ending.depth = depth;
    }
}
