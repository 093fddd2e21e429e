#include "stack/r_source.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "format/ascii.h"
#include "stack/memo.h"
#include "system/kernel_file.h"

enum { COMMAND_BYTES = 4096, DESCRIPTORS_TRIED = 64, WORD_LETTERS = 16 };

static bool is_letter(char c)
{
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80);
}

static bool is_in_name(char c)
{
    return is_letter(c) || c == '.' || c == '_';
}

/* Letters and digits alone count, so that a string need not have its escapes undone. */
uint64_t r_word_of_text(const char *text, size_t length, bool is_called)
{
    uint64_t word = 0;

    for (size_t i = 0, letters = 0; i < length && i < R_WORD_BYTES && letters < WORD_LETTERS; i++) {
        if (text[i] == '\\') {
            i++;
        } else if (is_letter(text[i])) {
            word = memo_mix(word, (unsigned char)text[i]);
            letters++;
        }
    }
    return word && is_called ? memo_mix(word, '(') : word;
}

uint64_t r_word_of_number(double number)
{
    return memo_mix('0', number >= 0 && number < 1e15 ? (uint64_t)(number * 1000 + 0.4321) : 0);
}

/* R has the script open, which also holds after it has changed directory. Its launcher has
 * rewritten -f as --file=, and blanks as ~+~. */
void r_source_read(struct r_script *script)
{
    char command[COMMAND_BYTES] = "", link[32];

    kernel_file_read("/proc/self", "cmdline", command, sizeof command);
    const char *option = memmem(command, sizeof command, "\0--file=", sizeof "--file=");
    const char *name = option ? basename(option + sizeof "--file=") : "";
    uint64_t wanted = r_word_of_text(name, strlen(name), false);

    for (int descriptor = STDERR_FILENO + 1; wanted && descriptor < DESCRIPTORS_TRIED;
         descriptor++) {
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        ssize_t length = readlink(link, script->path, sizeof script->path - 1);
        script->path[length > 0 ? length : 0] = '\0';
        name = basename(script->path);
        if (r_word_of_text(name, strlen(name), false) != wanted)
            continue;
        length = pread(descriptor, script->text, sizeof script->text, 0);
        if (length > 0 && (size_t)length < sizeof script->text)
            return;
    }
    script->text[0] = script->path[0] = '\0';
}

struct scanner {
    const char *at;
    int line, depth;
    int closed_to;      /* the least depth that a bracket has closed to since the word before */
    bool starts_a_line; /* outside all brackets */
    int word_line;
};

static double scan_number(const char **at)
{
    double number = 0;
    int exponent = 0, written = 0;

    for (bool is_fraction = false; is_digit(**at) || (**at == '.' && !is_fraction); ++*at) {
        exponent -= is_fraction;
        is_fraction |= **at == '.';
        number = **at == '.' ? number : number * 10 + (**at - '0');
    }
    if ((**at | 0x20) == 'e') {
        int sign = *++*at == '-' ? -1 : 1;
        for (*at += **at == '-' || **at == '+'; is_digit(**at) && written < 1000; ++*at)
            written = written * 10 + (**at - '0');
        exponent += sign * written;
    }
    for (; exponent; exponent -= exponent > 0 ? 1 : -1)
        number = exponent > 0 ? number * 10 : number / 10;
    *at += **at == 'L';
    return number;
}

/* These are not names in a parsed call. */
static bool is_keyword(const char *name, size_t length)
{
    static const char KEYWORDS[] = " else in TRUE FALSE NULL NA NaN Inf ";
    const char *found = KEYWORDS;

    while ((found = memmem(found + 1, strlen(found + 1), name, length)))
        if (found[-1] == ' ' && found[length] == ' ')
            return true;
    return false;
}

static uint64_t scan_text(struct scanner *scanner)
{
    const char *start = scanner->at, *end = start;

    if (is_in_name(*start)) {
        while (is_in_name(*end))
            end++;
        scanner->at = end;
        if (is_keyword(start, (size_t)(end - start)))
            return 0;
    } else {
        for (end = ++start; *end && *end != start[-1]; end += 1 + (*end == '\\' && end[1]))
            scanner->line += *end == '\n';
        scanner->at = end + (*end != '\0');
        if (start[-1] == '%')
            return 0;
    }
    return r_word_of_text(start, (size_t)(end - start),
                          scanner->at[strspn(scanner->at, " \t")] == '(');
}

/* 0 at the end of the script. */
static uint64_t next_word(struct scanner *scanner)
{
    uint64_t word = 0;

    scanner->closed_to = INT_MAX;
    scanner->starts_a_line = scanner->word_line == 0;
    for (char c; !word && (c = *scanner->at);) {
        scanner->word_line = scanner->line;
        if (is_digit(c) || (c == '.' && is_digit(scanner->at[1]))) {
            word = r_word_of_number(scan_number(&scanner->at));
        } else if (is_in_name(c) || strchr("\"'`%", c)) {
            word = scan_text(scanner);
        } else {
            scanner->at += c == '#' ? strcspn(scanner->at, "\n") : 1;
            scanner->line += c == '\n';
            scanner->starts_a_line |= c == '\n' && scanner->depth == 0;
            scanner->depth += strchr("([{", c) != NULL;
            if (strchr(")]}", c) && --scanner->depth < scanner->closed_to)
                scanner->closed_to = scanner->depth;
        }
    }
    return word;
}

/* The scanner has just read the call's first word. */
static bool is_rest_of(const struct r_call *call, struct scanner scanner)
{
    int depth = scanner.depth;

    for (size_t i = 1; i < call->count; i++)
        if (next_word(&scanner) != call->words[i] || scanner.closed_to <= depth)
            return false;
    next_word(&scanner);
    return call->count == R_CALL_WORDS || scanner.closed_to <= depth;
}

static uint64_t word_of(const char *name, bool is_called)
{
    return r_word_of_text(name, strlen(name), is_called);
}

/* A place in the right function counts, or at the top level one outside all functions. A function
 * that has no definition of that name, such as lapply's, may be any in the script, unless the
 * script reads others. */
int r_source_line(const char *text, const struct r_call *call, const char *function)
{
    struct scanner scanner = { .at = text, .line = 1 };
    uint64_t wanted = function ? word_of(function, false) : 0, statement = 0;
    uint64_t definition = word_of("function", true), reading = word_of("source", true);
    struct {
        int count, line;
    } in_wanted = { 0 }, in_any = { 0 };
    bool in_function = false, is_defined = false, reads_others = false;

    for (uint64_t word; call->count && (word = next_word(&scanner));) {
        if (scanner.starts_a_line) {
            statement = word;
            in_function = false;
        }
        in_function |= word == definition;
        is_defined |= in_function && statement == wanted;
        reads_others |= word == reading;
        if (word != call->words[0] || !is_rest_of(call, scanner))
            continue;
        if (function ? in_function && statement == wanted : !in_function) {
            in_wanted.count++;
            in_wanted.line = scanner.word_line;
        }
        in_any.count++;
        in_any.line = scanner.word_line;
    }
    if (in_wanted.count == 1 && (function || in_any.count == 1 || !reads_others))
        return in_wanted.line;
    return in_any.count == 1 && !is_defined && !reads_others ? in_any.line : 0;
}
