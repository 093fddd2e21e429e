#include "options/site_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/ascii.h"
#include "options/directory.h"
#include "options/value.h"

enum {
    FILE_BYTES_MAX = 1024 * 1024,
    EXPLAINED_LINES_MAX = 3, /* a rank can say only a few things; the rest get their numbers */
    MESSAGE_BYTES = 768,
};

#define BLANKS " \t"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Mapped, since a rank's stack may be small and its heap is the program's. */
struct reader {
    struct options *options;
    options_warn_fn *warn;
    void *context;
    unsigned line, bad_lines;
    struct textbuf numbers;
    char number_bytes[200], message[MESSAGE_BYTES], path[PATH_MAX], value[PATH_MAX];
    char text[FILE_BYTES_MAX + 2];
};

static void tell(struct reader *reader)
{
    for (char *at = reader->message; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\177')
            *at = '?';
    if (reader->warn)
        reader->warn(reader->message, reader->context);
}

__attribute__((format(printf, 2, 3))) static bool refuse_line(struct reader *reader,
                                                              const char *format, ...)
{
    char why[256];
    va_list arguments;
    if (++reader->bad_lines > EXPLAINED_LINES_MAX) {
        textbuf_add(&reader->numbers, reader->numbers.length ? ", " : "");
        textbuf_add_int(&reader->numbers, reader->line);
        return false;
    }
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    snprintf(reader->message, MESSAGE_BYTES, "%.400s:%u: %s; the line is ignored", reader->path,
             reader->line, why);
    tell(reader);
    return false;
}

static char *skip(char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : text;
}

/* A setting is an option that has a default. OPTION_COUNT if there is none of this name. */
static enum option_id find_setting(const char *typed, size_t length)
{
    char name[32] = "";
    for (size_t i = 0; i < length && i + 1 < sizeof name; i++)
        name[i] = (char)(typed[i] == '-' ? '_' : typed[i] >= 'a' ? typed[i] - 'a' + 'A' : typed[i]);
    const char *plain = skip(skip(name, "__"), "MPIWHY_");
    plain = strcmp(plain, "COLOUR") == 0 ? "COLOR" : plain;

    enum option_id id = 0;
    while (id < OPTION_COUNT &&
           (!OPTIONS[id].fallback || id == OPTION_CONFIG || strcmp(OPTIONS[id].id, plain) != 0))
        id++;
    return id;
}

/* Takes off the quotes, and a comment at the end. NULL if the quotes do not enclose the value. */
static char *bare_value(char *text)
{
    static const char *const QUOTES[][2] = {
        { "\"", "\"" }, { "'", "'" }, { "\u201c", "\u201d" }, { "\u2018", "\u2019" }
    };
    for (size_t i = 0; i < sizeof QUOTES / sizeof *QUOTES; i++) {
        char *inside = skip(text, QUOTES[i][0]);
        if (inside == text)
            continue;
        char *end = strstr(inside, QUOTES[i][1]);
        const char *rest = end ? end + strlen(QUOTES[i][1]) : NULL;
        if (!rest || !strchr("#;", rest[strspn(rest, BLANKS)]))
            return NULL;
        *end = '\0';
        return inside;
    }
    size_t length = 0;
    for (size_t at = 0; text[at] && !(strchr("#;", text[at]) && (!at || length < at)); at++)
        if (!strchr(BLANKS, text[at]))
            length = at + 1;
    text[length] = '\0';
    return text;
}

/* Into reader->value. $USER becomes the placeholder, so that tools find every user's logs. */
static bool expand_variables(struct reader *reader, const char *text)
{
    struct textbuf out = textbuf_on(reader->value, sizeof reader->value);
    while (*text) {
        bool has_braces = text[0] == '$' && text[1] == '{';
        const char *start = text + 1 + has_braces;
        int length = *text == '$' ? (int)strspn(start, WORD_CHARACTERS) : 0;
        if (!length || (has_braces && start[length] != '}')) {
            textbuf_add_n(&out, text++, 1);
            continue;
        }
        char name[128];
        snprintf(name, sizeof name, "%.*s", length, start);
        const char *value = word_parse(name, "user|logname") >= 0 ? "{user}" : getenv(name);
        if (!value || !*value)
            return refuse_line(reader, "$%s is not set", name);
        textbuf_add(&out, value);
        text = start + length + has_braces;
    }
    return true;
}

/* A misspelt placeholder would send every user's logs to one folder. */
static bool check_placeholders(struct reader *reader)
{
    for (const char *at = reader->value; *at; at++) {
        char word[40];
        snprintf(word, sizeof word, "%.*s", *at == '%' ? 2 : (int)strcspn(at, "}/") + 1, at);
        if ((*at == '{' && directory_fixed_length(word) > 0) ||
            (*at == '%' && at[1] && strchr("ujJYmd", at[1])))
            return refuse_line(reader, "%s is not {user}, {job} or {date}", word);
    }
    return true;
}

static bool apply_line(struct reader *reader, char *line)
{
    line += strspn(line, BLANKS);
    if (strchr("#;", *line) || word_parse(line, "[mpiwhy]") == 0)
        return true;
    line = skip(line, "export ");
    size_t length = strspn(line, WORD_CHARACTERS "-");
    enum option_id id = find_setting(line, length);
    char *rest = line + length + strspn(line + length, BLANKS);
    bool has_sign = *rest == '=' || *rest == ':';
    if (id == OPTION_COUNT && length && has_sign)
        return refuse_line(reader, "there is no setting \"%.*s\"", length < 40 ? (int)length : 40,
                           line);
    if (id == OPTION_COUNT || (!has_sign && rest == line + length))
        return refuse_line(reader, "this is not \"name = value\"");

    const char *value = bare_value(rest + has_sign + strspn(rest + has_sign, BLANKS));
    if (!value)
        return refuse_line(reader, "the quotes do not enclose the value");
    if (!*value)
        return has_sign || refuse_line(reader, "this is not \"name = value\"");
    if (OPTIONS[id].type == OPTION_IS_path) {
        if (!expand_variables(reader, value) || !check_placeholders(reader))
            return false;
        value = reader->value;
    }
    char room[OPTION_ROOM];
    return options_set(reader->options, id, value) ||
           refuse_line(reader, "%.*s: \"%.40s\" is not %s", (int)length, line, value,
                       option_expects(id, room));
}

static void apply_lines(struct reader *reader)
{
    reader->numbers = textbuf_on(reader->number_bytes, sizeof reader->number_bytes);
    /* Text that is copied from a web page has spaces that do not break. */
    for (char *at = reader->text; (at = strstr(at, "\u00a0"));)
        at[0] = at[1] = ' ';
    for (char *line = reader->text; *line;) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        reader->line++;
        apply_line(reader, skip(line, "\ufeff"));
        line = next;
    }
    if (reader->numbers.length) {
        snprintf(reader->message, MESSAGE_BYTES, "%.400s: also bad, and ignored: line%s %s%s",
                 reader->path, reader->bad_lines > EXPLAINED_LINES_MAX + 1 ? "s" : "",
                 reader->number_bytes, reader->numbers.cut ? "..." : "");
        tell(reader);
    }
}

/* Returns NULL, or why it cannot be used. O_NONBLOCK, lest it be a FIFO. */
static const char *read_text(struct reader *reader)
{
    struct stat status;
    int file = open(reader->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return strerror(errno);
    bool is_regular = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    size_t length = 0;
    ssize_t count = 0;
    while (is_regular &&
           (count = read(file, reader->text + length, FILE_BYTES_MAX + 1 - length)) > 0)
        length += (size_t)count;
    const char *why = count < 0 ? strerror(errno) : NULL;
    close(file);
    errno = 0;
    if (why || !is_regular)
        return why ? why : "it is not a regular file";
    if (length > FILE_BYTES_MAX)
        return "it is larger than 1 MiB";
    return strlen(reader->text) < length ? "it is not UTF-8 text" : NULL;
}

static bool cut_ending(char *path, const char *ending)
{
    bool has = text_ends_with(path, ending);
    if (has)
        path[strlen(path) - strlen(ending)] = '\0';
    return has;
}

/* This code is in PREFIX/bin, PREFIX/lib or PREFIX/lib/mpiwhy, wherever the tree now is. */
static bool find_default(struct reader *reader)
{
    Dl_info info;
    const struct link_map *object = NULL;
    dladdr1(OPTIONS, &info, (void **)&object, RTLD_DL_LINKMAP);
    if (!realpath(object && *object->l_name ? object->l_name : "/proc/self/exe", reader->value))
        return false;
    *strrchr(reader->value, '/') = '\0';
    if (!cut_ending(reader->value, "/lib/mpiwhy") && strrchr(reader->value, '/'))
        *strrchr(reader->value, '/') = '\0';
    return snprintf(reader->path, PATH_MAX, "%s%s", reader->value,
                    strchr(OPTIONS[OPTION_CONFIG].fallback, '/')) < PATH_MAX;
}

static void apply_file(struct reader *reader)
{
    const char *config = reader->options->config;
    bool is_default = strcmp(config, OPTIONS[OPTION_CONFIG].fallback) == 0;
    if (!is_default)
        stpcpy(reader->path, config);
    else if (!find_default(reader))
        return;
    options_set(reader->options, OPTION_CONFIG, reader->path);

    const char *why = read_text(reader);
    if (!why) {
        apply_lines(reader);
    } else if (!is_default || errno != ENOENT) {
        snprintf(reader->message, MESSAGE_BYTES, "the site file %.400s is ignored: %s",
                 reader->path, why);
        tell(reader);
    }
}

void site_file_apply(struct options *options, options_warn_fn *warn, void *context)
{
    if (!*options->config || strcmp(options->config, "/dev/null") == 0)
        return;
    struct reader *reader = mmap(NULL, sizeof *reader, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (reader == MAP_FAILED)
        return;
    reader->options = options;
    reader->warn = warn;
    reader->context = context;
    apply_file(reader);
    munmap(reader, sizeof *reader);
}
