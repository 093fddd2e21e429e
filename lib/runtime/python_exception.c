#include "runtime/python_exception.h"

#include <string.h>

#include "format/textbuf.h"
#include "runtime/call_count.h"
#include "stack/script.h"

enum { TRACEBACK_MAX = 4096, MESSAGE_MAX = 4096, NAME_MAX_BYTES = 128, FILE_MAX_BYTES = 512 };

static void release(void *object)
{
    PYTHON(void, "Py_DecRef", void *)(object);
}

/* A new reference; NULL for None, and for an object that is NULL or lacks it. */
static void *attribute(void *object, const char *name)
{
    void *value = object
                      ? PYTHON(void *, "PyObject_GetAttrString", void *, const char *)(object, name)
                      : NULL;
    PYTHON(void, "PyErr_Clear", void)();
    if (value != dlsym(RTLD_DEFAULT, "_Py_NoneStruct"))
        return value;
    release(value);
    return NULL;
}

/* Copies str(object), and releases the object. */
static void take_text(void *object, char *to, size_t size)
{
    struct textbuf text = textbuf_on(to, size);
    void *string = object ? PYTHON(void *, "PyObject_Str", void *)(object) : NULL;
    const char *bytes = string ? PYTHON(const char *, "PyUnicode_AsUTF8", void *)(string) : NULL;
    textbuf_add(&text, bytes ? bytes : "");
    PYTHON(void, "PyErr_Clear", void)();
    release(string);
    release(object);
}

/* Cython names a package's sources from the folder that the package is installed in. */
static void take_file(void *frame, void *code, char file[FILE_MAX_BYTES])
{
    static const char installed[] = "-packages/";
    void *globals = attribute(frame, "f_globals");
    void *module =
        globals ? PYTHON(void *, "PyDict_GetItemString", void *, const char *)(globals, "__file__")
                : NULL;
    char name[FILE_MAX_BYTES];

    PYTHON(void, "Py_IncRef", void *)(module);
    take_text(module, file, FILE_MAX_BYTES);
    release(globals);
    take_text(attribute(code, "co_filename"), name, sizeof name);
    char *folder = name[0] == '/' || name[0] == '<' ? NULL : strstr(file, installed);
    size_t kept = folder ? (size_t)(folder - file) + strlen(installed) : 0;
    struct textbuf rest = textbuf_on(file + kept, FILE_MAX_BYTES - kept);
    textbuf_add(&rest, name);
}

static uint64_t line_of(void *traceback)
{
    char file[FILE_MAX_BYTES], function[NAME_MAX_BYTES];
    void *frame = attribute(traceback, "tb_frame");
    void *code = attribute(frame, "f_code");
    void *number = attribute(traceback, "tb_lineno");
    long line = number ? PYTHON(long, "PyLong_AsLong", void *)(number) : 0;

    take_file(frame, code, file);
    take_text(attribute(code, "co_name"), function, sizeof function);
    release(number);
    release(code);
    release(frame);
    return script_address(file, (int)line, function);
}

/* A traceback starts with the outermost frame, and a stack with the innermost. */
static void take_traceback(void *exception, struct reason *reason)
{
    void *traceback = attribute(exception, "__traceback__");
    reason->depth = 0;
    for (int i = 0; traceback && i < TRACEBACK_MAX; i++) {
        reason->depth += reason->depth < STACK_MAX_FRAMES;
        memmove(reason->frames + 1, reason->frames, (reason->depth - 1) * sizeof *reason->frames);
        reason->frames[0] = line_of(traceback);
        void *inner = attribute(traceback, "tb_next");
        release(traceback);
        traceback = inner;
    }
    release(traceback);
}

/* Some libraries put their own traceback, with lines like "f() at a.c:9", before the reason. */
static void take_message(void *exception, struct reason *reason)
{
    static char whole[MESSAGE_MAX];
    struct textbuf text = textbuf_on(reason->text, sizeof reason->text);
    take_text(exception, whole, sizeof whole);
    for (char *rest = whole, *line; (line = strsep(&rest, "\n"));) {
        if (line != whole && strstr(line, "() at "))
            continue;
        textbuf_add(&text, line == whole ? "" : "\n");
        textbuf_add(&text, line);
    }
}

static bool is_a(void *object, const char *type)
{
    return object && PYTHON(int, "PyObject_IsInstance", void *,
                            void *)(object, *(void **)dlsym(RTLD_DEFAULT, type)) == 1;
}

bool python_exception_describe(struct reason *reason)
{
    void *type, *exception, *traceback;
    if (PYTHON(void *, "PyErr_Occurred", void)())
        return false;
    PYTHON(void, "PyErr_GetExcInfo", void **, void **, void **)(&type, &exception, &traceback);
    release(type);
    release(traceback);
    bool is_handled = is_a(exception, "PyExc_BaseException");
    if (!is_handled) {
        release(exception);
        exception = PYTHON(void *, "PySys_GetObject", const char *)("last_value");
        PYTHON(void, "Py_IncRef", void *)(exception);
    }
    if (!is_a(exception, "PyExc_BaseException") || is_a(exception, "PyExc_SystemExit")) {
        release(exception);
        return false;
    }
    reason->source = WORDS_PYTHON;
    reason->stage = is_handled ? WORDS_HANDLING : WORDS_UNCAUGHT;
    reason->call_count = call_count_now();
    type = attribute(exception, "__class__");
    take_text(attribute(type, "__name__"), reason->type, sizeof reason->type);
    release(type);
    take_traceback(exception, reason);
    take_message(exception, reason);
    return true;
}
