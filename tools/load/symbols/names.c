#include "load/symbols/names.h"

#include "base/text.h"

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { TEMPLATE_ARGUMENTS_SHOWN = 24, MANGLED_MAX = 2048 };

typedef char *demangler(const char *mangled, char *buffer, size_t *length, int *status);

static demangler *loaded_demangler;

/* Loaded on demand, so that the tool needs no C++ runtime to build or to start. */
static void load_demangler(void)
{
    void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    void *address = runtime ? dlsym(runtime, "__cxa_demangle") : NULL;
    memcpy(&loaded_demangler, &address, sizeof loaded_demangler);
}

static demangler *find_demangler(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_demangler);
    return loaded_demangler;
}

/* The length of the bracketed group that `text` starts with, or 0 if it never closes. */
static size_t group_length(const char *text)
{
    static const char pairs[] = "<>(){}[]";
    const char *pair = strchr(pairs, *text);
    size_t depth = 0;
    for (size_t i = 0; text[i]; i++) {
        depth += text[i] == pair[0];
        if (text[i] == pair[1] && --depth == 0)
            return i + 1;
    }
    return 0;
}

/* "operator<<", "operator()" and "operator new" hold what would otherwise be syntax. */
static size_t operator_length(const char *text)
{
    static const char word[] = "operator";
    size_t length = sizeof word - 1;
    if (!text_starts_with(text, word) || isalnum((unsigned char)text[length]) ||
        text[length] == '_')
        return 0;
    if (text_starts_with(text + length, "()"))
        return length + 2;
    if (text[length] == ' ')
        return length + strcspn(text + length, "(");
    return length + strspn(text + length, "+-*/%^&|~!=<>,[]");
}

static void add_group(const char *group, size_t length, struct strbuf *out)
{
    if (*group == '{' && text_starts_with(group, "{lambda"))
        strbuf_add(out, "{lambda}");
    else if (*group == '<' && length > TEMPLATE_ARGUMENTS_SHOWN)
        strbuf_add(out, "<...>");
    else if (*group == '<' || *group == '{')
        strbuf_add_bytes(out, group, length);
}

static void shorten_cxx(const char *name, struct strbuf *out)
{
    static const char anonymous[] = "(anonymous namespace)::";
    size_t start = out->length;
    while (*name) {
        size_t length = operator_length(name);
        if (length) {
            strbuf_add_bytes(out, name, length);
            length += name[length] == ' ';
        } else if (text_starts_with(name, anonymous)) {
            length = sizeof anonymous - 1;
        } else if (strchr("<({[", *name) && group_length(name)) {
            length = group_length(name);
            add_group(name, length, out);
            if (*name == '(')
                length += strcspn(name + length, ":"); /* qualifiers */
        } else if (*name == ' ') {
            strbuf_truncate(out, start); /* that was the return type */
            length = 1;
        } else {
            length = strcspn(name + 1, "<({[ :") + 1;
            length = *name == ':' ? 1 : length;
            strbuf_add_bytes(out, name, length);
        }
        name += length;
    }
}

static void add_cxx(const char *symbol, bool is_type, struct strbuf *out)
{
    demangler *demangle = find_demangler();
    int status = 0;
    char *name =
        demangle && strlen(symbol) < MANGLED_MAX ? demangle(symbol, NULL, NULL, &status) : NULL;
    size_t start = out->length;
    if (name && (!is_type || strpbrk(name, "<(")))
        shorten_cxx(name, out);
    if (out->length == start)
        strbuf_add(out, name ? name : symbol);
    free(name);
}

static bool add_module_procedure(const char *symbol, const char *prefix, const char *separator,
                                 const char *suffix, struct strbuf *out)
{
    if (!text_starts_with(symbol, prefix) || !text_ends_with(symbol, suffix))
        return false;
    const char *module = symbol + strlen(prefix);
    const char *middle = strstr(module, separator);
    const char *name = middle ? middle + strlen(separator) : "";
    if (middle == module || strlen(name) <= strlen(suffix))
        return false;
    strbuf_printf(out, "%.*s::%.*s", (int)(middle - module), module,
                  (int)(strlen(name) - strlen(suffix)), name);
    return true;
}

/* The spellings of GNU, Intel and LLVM Fortran. */
static bool add_fortran(const char *symbol, struct strbuf *out)
{
    if (add_module_procedure(symbol, "__", "_MOD_", "", out) ||
        add_module_procedure(symbol, "", "_mp_", "_", out) ||
        add_module_procedure(symbol, "_QM", "P", "", out))
        return true;
    size_t length = strlen(symbol);
    if (!strcmp(symbol, "MAIN__") || !strcmp(symbol, "_QQmain"))
        strbuf_add(out, "MAIN");
    else if (islower((unsigned char)*symbol) && text_ends_with(symbol, "_") &&
             strspn(symbol, "abcdefghijklmnopqrstuvwxyz0123456789_") == length)
        strbuf_add_bytes(out, symbol, length - 1);
    else
        return false;
    return true;
}

void name_make_type_readable(const char *name, struct strbuf *out)
{
    add_cxx(name + (*name == '*'), true, out); /* GCC marks a type that is local to its file */
}

enum place_language name_make_readable(const char *symbol, struct strbuf *out)
{
    /* What follows is a symbol version, or a compiler's mark such as ".cold" or "._omp_fn.0". */
    char *name = xasprintf("%.*s", *symbol ? (int)strcspn(symbol + 1, ".@") + 1 : 0, symbol);
    enum place_language language = LANGUAGE_UNKNOWN;
    if (text_starts_with(name, "_Z")) {
        add_cxx(name, false, out);
        language = LANGUAGE_CXX;
    } else if (add_fortran(name, out)) {
        language = LANGUAGE_FORTRAN;
    } else {
        strbuf_add(out, name);
    }
    free(name);
    return language;
}
