#include "runtime/error_lines.h"

#include <stdbool.h>
#include <string.h>

#include "format/ascii.h"
#include "format/textbuf.h"

enum {
    LINES_MAX = 128,
    STATEMENT_LINES_MAX = 3,
    DETAIL_LINES_MAX = 2,
    COMPLAINT_REACH = 4, /* lines from the end */
    WORD_MAX = 24,
    RULE_MIN = 4,
};

struct line {
    const char *text; /* "" for a blank line or a rule */
    enum error_likeness likeness;
    unsigned words;  /* that say something */
    unsigned period; /* lines of one period have no MPI call between them */
};

/* Each list has a blank on both sides of every word. */
static const char MARKS[] = " error fatal abort aborted aborting panic exception assertion forrtl ";
static const char COMPLAINTS[] =
    " cannot can't couldn't unable failed failure fails invalid illegal missing unknown "
    "unrecognized unrecognised unsupported unexpected bad wrong negative nan too must not no "
    "exceeds exceeded diverged mismatch inconsistent insufficient denied singular ";
static const char FILLERS[] = " called message from file line occurred routine the stop stopping "
                              "program rank process task proc code with exiting now ";
/* What stands around "error" when it is a quantity. */
static const char MEASURES[] = " norm norms estimate estimated relative rel absolute abs max "
                               "maximum mean rms standard tolerance residual no without ";

/* What run-times, MPI and we add around a message. */
static const char *const NOISE[] = {
    "Error termination",
    "Backtrace for",
    "Execution halted",
    "Traceback (most recent",
    "See http",
    "Calls: ",
    "MPI_ABORT was",
    "called MPI_Abort",
    "mpiwhy: ",
    "Could not print b",
    "Note: The following",
    "backtrace (tid:",
    "Program aborted. Backtrace",
};

static bool is_letter(char c)
{
    return (unsigned char)((c | 0x20) - 'a') < 26;
}

static bool is_in(const char *list, const char *word, size_t length)
{
    char key[WORD_MAX + 3] = " ";
    if (length > WORD_MAX)
        return false;
    for (size_t i = 0; i < length; i++)
        key[i + 1] = (char)(word[i] | 0x20);
    key[length + 1] = ' ';
    return strstr(list, key);
}

static bool is_noise(const char *text)
{
    for (size_t i = 0; i < sizeof NOISE / sizeof *NOISE; i++)
        if (strstr(text, NOISE[i]))
            return true;
    /* A frame of a backtrace, as gfortran writes it, or as glibc does for UCX and Open MPI. */
    return (text[0] == '#' && is_digit(text[1])) ||
           (text_ends_with(text, "]") && strrchr(text, '[') &&
            text_starts_with(strrchr(text, '['), "[0x") && strchr(text, '('));
}

/* A part of a box, a rule or a drawing, such as "***", "-->" or "O/|". */
static bool is_ornament(const char *token, size_t length)
{
    size_t plain = 0;
    for (size_t i = 0; i < length; i++)
        plain += !strchr("*=#-|!%/\\_+~@<>", token[i]);
    return plain == 0 || (plain == 1 && length > 2 && memchr(token, '|', length));
}

/* Leaves single blanks between the tokens, and no ornament at either end or rule in between. */
static void tidy(char *line)
{
    char *to = line, *end = line;
    for (const char *from = line; *(from += strspn(from, " "));) {
        size_t length = strcspn(from, " ");
        bool ornament = is_ornament(from, length);
        if (!ornament || (to > line && length < RULE_MIN)) {
            if (to > line)
                *to++ = ' ';
            memmove(to, from, length);
            to += length;
            end = ornament ? end : to;
        }
        from += length;
    }
    *end = '\0';
}

/* As after the word in "error = 3", "error: 1.5e-3" or "error is 0.02". */
static bool is_quantity(const char *rest)
{
    if (rest[strspn(rest, " ")] == '=')
        return true;
    rest += text_starts_with(rest, " is ") || text_starts_with(rest, " of ") ? 4 : 0;
    rest += strspn(rest, " :-+");
    size_t digits = strspn(rest, "0123456789");
    return digits && (rest[digits] == '.' || (rest[digits] | 0x20) == 'e') &&
           (is_digit(rest[digits + 1]) || rest[digits + 1] == '-');
}

/* "ValueError: ", "std::runtime_error: ". */
static bool names_exception(const char *word, size_t length)
{
    return word[length] == ':' &&
           ((length > 5 && text_starts_with(word + length - 5, "Error")) ||
            (length > 9 && text_starts_with(word + length - 9, "Exception")));
}

static enum error_likeness judge_mark(const char *word, size_t length, bool is_first)
{
    const char *rest = word + length;
    if (is_quantity(rest))
        return LINE_ORDINARY;
    bool is_shouted = word[1] < 'a';
    bool is_label = rest[strspn(rest, " ")] == ':' || *rest == '!' || *rest == ']';
    return is_first || is_shouted || is_label ? LINE_ERROR : LINE_COMPLAINT;
}

static void judge(struct line *line)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'";
    bool follows_measure = false, is_warning = false, says_it_ends = false;
    bool is_final =
        text_starts_with(line->text, "STOP") || text_starts_with(line->text, "terminate called");
    line->likeness = is_final ? LINE_ERROR : LINE_ORDINARY;
    for (const char *word = line->text; *word; word++) {
        if (!is_letter(*word))
            continue;
        size_t length = strspn(word, letters);
        const char *after = word + length + (word[length] == ' ');
        enum error_likeness likeness = LINE_ORDINARY;
        if (is_in(MARKS, word, length)) {
            bool is_measured =
                word[length] != ':' && is_in(MEASURES, after, strspn(after, letters));
            if (!follows_measure && !is_measured)
                likeness = judge_mark(word, length, line->words == 0);
        } else {
            if (names_exception(word, length))
                likeness = LINE_ERROR;
            else if (is_in(COMPLAINTS, word, length) && !text_starts_with(after, "error"))
                likeness = LINE_COMPLAINT;
            is_warning |= line->likeness != LINE_ERROR && is_in(" warning warn ", word, length);
            says_it_ends |= !word[length + (word[length] == '.')] &&
                            is_in(" stopping exiting quitting ", word, length);
            line->words += length > 2 && !is_in(FILLERS, word, length);
        }
        line->likeness = likeness > line->likeness ? likeness : line->likeness;
        follows_measure = word[length] == ' ' && is_in(MEASURES, word, length);
        word += length - 1;
    }
    /* "not converged: stopping" is the reason, whatever timings follow it. */
    if (line->likeness == LINE_COMPLAINT && says_it_ends)
        line->likeness = LINE_ERROR;
    if (is_warning)
        line->likeness = LINE_ORDINARY;
}

/* Blanks out control characters and colours, and returns how many periods begin in the line. */
static unsigned make_plain(char *line, const char *end)
{
    unsigned periods = 0;
    for (bool in_escape = false; line < end; line++) {
        char c = *line;
        periods += c == ERROR_LINES_LATER;
        in_escape |= c == '\x1b';
        if (in_escape || (unsigned char)c < ' ')
            *line = ' ';
        in_escape &= !is_letter(c);
    }
    return periods;
}

static size_t split(char *text, size_t length, struct line *lines)
{
    char *end = text + length, *start = end;
    for (size_t count = 0; start > text && (count += start[-1] == '\n') < LINES_MAX;)
        start--;
    size_t count = 0;
    for (unsigned period = 0; start < end && count < LINES_MAX; count++) {
        char *stop = memchr(start, '\n', (size_t)(end - start));
        stop = stop ? stop : end;
        period += make_plain(start, stop);
        *stop = '\0';
        tidy(start);
        lines[count] = (struct line){ .text = is_noise(start) ? "" : start, .period = period };
        if (*lines[count].text)
            judge(&lines[count]);
        start = stop + 1;
    }
    return count;
}

/* "Fatal error:" or "[ABORT]": the reason is on another line. */
static bool is_heading(const struct line *line)
{
    bool has_label = strstr(line->text, ": ") && line->words > 0;
    return line->text[strlen(line->text) - 1] == ':' ||
           text_starts_with(line->text, "terminate called after") ||
           (line->words < 2 && !has_label);
}

/* Some libraries start every line alike, as with "[0]PETSC ERROR: ". */
static size_t shared_label(const char *first, const char *other)
{
    size_t label = 0;
    for (size_t i = 0; first[i] && first[i] == other[i]; i++)
        label = first[i] == ':' && other[i + 1] == ' ' ? i + 2 : label;
    return label;
}

static void add_line(struct textbuf *to, const char *separator, const char *text)
{
    textbuf_add(to, to->length ? separator : "");
    textbuf_add(to, text);
}

/* Of the last message that has error lines, the first. */
static size_t find_statement(const struct line *lines, size_t count)
{
    size_t best = count, seen = 0;
    for (size_t i = count; i-- > 0;) {
        if (lines[i].likeness == LINE_ERROR) {
            best = i;
            break;
        }
        seen += lines[i].likeness != LINE_NOTHING;
        if (lines[i].words && seen <= COMPLAINT_REACH &&
            (best == count || lines[i].likeness > lines[best].likeness))
            best = i;
    }
    if (best == count || lines[best].likeness != LINE_ERROR)
        return best;
    for (size_t i = best; i-- > 0 && best - i <= 2 && lines[i].period == lines[best].period;)
        if (lines[i].likeness == LINE_ERROR)
            best = i;
    return best;
}

/* Returns the first line that it has not taken. */
static size_t take_paragraph(const struct line *lines, size_t count, size_t first,
                             struct error_lines *picked)
{
    struct textbuf text = textbuf_on(picked->text, sizeof picked->text);
    struct textbuf detail = textbuf_on(picked->detail, sizeof picked->detail);
    const struct line *head = &lines[first];
    const struct line *before = first && head[-1].period == head->period ? head - 1 : NULL;
    size_t at = first + 1;
    bool is_bare =
        is_heading(head) || (at < count && head->words < 2 && strstr(head->text, "essage"));

    textbuf_add(&text, head->text);
    if (before && text_starts_with(before->text, "At line ")) /* gfortran's place, unit and file */
        textbuf_add(&detail, before->text);
    at += is_bare && at < count && !*lines[at].text && !strstr(head->text, "STOP");
    for (size_t taken = 0; at < count && *lines[at].text && lines[at].period == head->period;
         at++) {
        const char *rest = lines[at].text + shared_label(head->text, lines[at].text);
        if (is_bare && taken < STATEMENT_LINES_MAX)
            add_line(&text, " ", rest);
        else if (taken < (is_bare ? STATEMENT_LINES_MAX : 0) + DETAIL_LINES_MAX)
            add_line(&detail, " | ", rest);
        taken++;
    }
    if (is_bare && text.length == strlen(head->text)) {
        picked->likeness = LINE_BARE_MARK;
        if (before && before->likeness == LINE_COMPLAINT) {
            picked->likeness = LINE_COMPLAINT;
            text = textbuf_on(picked->text, sizeof picked->text);
            textbuf_add(&text, before->text);
        }
        if (before && before->words)
            add_line(&detail, " | ",
                     picked->likeness == LINE_COMPLAINT ? head->text : before->text);
    }
    return at;
}

void error_lines_pick(char *text, size_t length, struct error_lines *picked)
{
    static struct line lines[LINES_MAX];
    size_t count = split(text, length, lines);
    size_t first = find_statement(lines, count), rest = first + 1;

    *picked = (struct error_lines){ LINE_NOTHING };
    if (first == count)
        return;
    picked->likeness = lines[first].likeness;
    picked->later_writes = lines[count - 1].period - lines[first].period;
    if (picked->likeness == LINE_ERROR) {
        rest = take_paragraph(lines, count, first, picked);
    } else {
        struct textbuf only = textbuf_on(picked->text, sizeof picked->text);
        textbuf_add(&only, lines[first].text);
    }
    for (; rest < count; rest++)
        picked->lines_after += lines[rest].likeness != LINE_NOTHING;
}
