#include "diagnose/causes/table.h"

#include "base/text.h"
#include "format/event.h"
#include "model/describe.h"

#include <regex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

enum { PATTERN_BYTES_MAX = 2000, KEY_INDENT = 4 };

struct reader {
    struct cause_table *table;
    struct strbuf *error;
    size_t first_row;        /* of this text */
    struct strbuf statement; /* a head or a key, with the lines that continue it */
    size_t line, indent;     /* of that */
    unsigned keys_seen;      /* in this set of conditions */
};

PRINTF_LIKE(2, 3) static bool fail(struct reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    strbuf_printf(reader->error, "line %zu: ", reader->line);
    strbuf_vprintf(reader->error, format, arguments);
    va_end(arguments);
    return false;
}

/* "" at the end. */
static char *take_word(char **text)
{
    char *word = *text + strspn(*text, BLANKS), *end = word + strcspn(word, BLANKS);
    *text = end + strspn(end, BLANKS);
    *end = '\0';
    return word;
}

static bool take_kind(struct cause *cause, const char *name)
{
    if (strcmp(name, "in-mpi") == 0)
        cause->use = CAUSE_IN_MPI;
    if (strcmp(name, "any") == 0 || strcmp(name, "in-mpi") == 0)
        return (cause->kinds = UINT64_MAX);
    for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
        if (strcmp(name, finding_kind_name(kind)) == 0)
            return (cause->kinds |= UINT64_C(1) << kind);
    return false;
}

static bool take_head(struct reader *reader, char *text)
{
    char *bar = strchr(text, '|');
    if (!bar)
        return fail(reader, "a row begins with \"NAME KIND... | what it means\"; indent a key");
    *bar = '\0';
    struct cause cause = { .name = take_word(&text), .line = reader->line };
    if (cause.name[strspn(cause.name, "abcdefghijklmnopqrstuvwxyz0123456789-")] || !*text)
        return fail(reader, "a row needs a name of small letters, digits and hyphens, and a kind");
    for (const char *kind; *(kind = take_word(&text));)
        if (!take_kind(&cause, kind))
            return fail(reader, "\"%s\" is not a kind of finding, \"any\" or \"in-mpi\"", kind);
    ARRAY_PUSH(&reader->table->rows, cause);
    reader->keys_seen = 0;
    return true;
}

static bool check_pattern(struct reader *reader, const char *pattern)
{
    regex_t compiled;
    char why[128];
    if (strlen(pattern) > PATTERN_BYTES_MAX)
        return fail(reader, "a pattern may have %d bytes", PATTERN_BYTES_MAX);
    int status = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
    if (status == 0) {
        regfree(&compiled);
        return true;
    }
    regerror(status, &compiled, why, sizeof why);
    return fail(reader, "not a regular expression: %s", why);
}

static bool take_fact(struct reader *reader, struct cause *cause, char *value)
{
    if (cause->fact_count == CAUSE_FACTS_MAX)
        return fail(reader, "a row may have %d facts", CAUSE_FACTS_MAX);
    struct cause_fact *fact = &cause->facts[cause->fact_count++];
    fact->event = take_word(&value);
    fact->field = take_word(&value);
    fact->test = value;
    if (!*value)
        return fail(reader, "a fact needs an event, a field and a test");
    if (!event_kind_named(fact->event, strcspn(fact->event, ":")))
        return fail(reader, "mpiwhy(5) has no event \"%s\"", fact->event);
    if (*value == '<' && event_to_int(value + 1 + strspn(value + 1, BLANKS), -1) < 0)
        return fail(reader, "a plain number must follow \"<\"");
    return check_pattern(reader, value);
}

static bool take_signals(struct reader *reader, struct cause *cause, char *value)
{
    size_t count = 0;
    for (const char *name; *(name = take_word(&value)); count++) {
        int signal = SIGSYS;
        while (signal > 0 && strcmp(describe_signal(signal).text, name) != 0)
            signal--;
        if (!signal || count == CAUSE_SIGNALS_MAX)
            return fail(reader, "give up to %d signals, such as SIGBUS", CAUSE_SIGNALS_MAX);
        cause->signals[count] = signal;
    }
    return true;
}

static bool take_layer(struct reader *reader, struct cause *cause, const char *value)
{
    for (cause->layer = 0; cause->layer <= LAYER_UNKNOWN; cause->layer++)
        if (strcmp(value, layer_name(cause->layer)) == 0)
            return (cause->has_layer = true);
    return fail(reader, "the layer is application, mpi, network, storage, system or unknown");
}

/* It keeps what follows from the conditions, unless it says otherwise. */
static void add_alternative(struct reader *reader, bool is_before_job)
{
    const struct cause *row = &reader->table->rows.items[reader->table->rows.count - 1];
    struct cause cause = { .name = row->name,
                           .line = reader->line,
                           .use = is_before_job ? CAUSE_BEFORE_JOB : row->use,
                           .kinds = row->kinds,
                           .has_layer = row->has_layer,
                           .is_unsure = row->is_unsure,
                           .layer = row->layer,
                           .lead = row->lead,
                           .show = row->show,
                           .cure = row->cure };
    ARRAY_PUSH(&reader->table->rows, cause);
    reader->keys_seen = 0;
}

static bool take_key(struct reader *reader, char *value)
{
    enum { OR, BEFORE, SAID, FACT, SIGNAL, LAYER, KNOWN, FRAME, LACKS, LEAD, SHOW, CURE, KEYS };
    static const char *const names[KEYS] = { "or",    "before", "said",  "fact", "signal", "layer",
                                             "known", "frame",  "lacks", "lead", "show",   "cure" };
    const char *name = take_word(&value);
    unsigned key = 0;
    while (key < KEYS && strcmp(name, names[key]) != 0)
        key++;
    if (reader->table->rows.count == reader->first_row)
        return fail(reader, "the first line of a row must not be indented");
    if (key == KEYS)
        return fail(reader, "there is no key \"%s\"", name);
    if ((key > BEFORE) != (*value != '\0'))
        return fail(reader, "\"%s\" %s", name, *value ? "stands alone" : "needs a value");
    if (key > FACT && (reader->keys_seen >> key & 1))
        return fail(reader, "a second \"%s\"", name);
    reader->keys_seen |= 1U << key;

    struct cause *cause = &reader->table->rows.items[reader->table->rows.count - 1];
    const char **texts[] = { &cause->frame, &cause->lacks, &cause->lead, &cause->show,
                             &cause->cure };
    switch (key) {
    case OR:
    case BEFORE:
        add_alternative(reader, key == BEFORE);
        return true;
    case SAID:
        cause->said =
            cause->said ? arena_printf(&reader->table->arena, "%s|%s", cause->said, value) : value;
        return check_pattern(reader, value);
    case FACT:
        return take_fact(reader, cause, value);
    case SIGNAL:
        return take_signals(reader, cause, value);
    case LAYER:
        return take_layer(reader, cause, value);
    case KNOWN:
        cause->is_unsure = true;
        return !strcmp(value, "report") || !strcmp(value, "likely") ||
               fail(reader, "\"known\" is followed by \"report\" or \"likely\"");
    default:
        *texts[key - FRAME] = value;
        return true;
    }
}

static bool end_statement(struct reader *reader)
{
    if (!reader->statement.length)
        return true;
    char *text = strbuf_finish(&reader->statement, &reader->table->arena);
    return reader->indent ? take_key(reader, text) : take_head(reader, text);
}

static bool continues(const struct reader *reader, size_t indent)
{
    return reader->statement.length && indent > (reader->indent ? reader->indent : KEY_INDENT);
}

static bool take_line(struct reader *reader, const char *line, const char *end, size_t number)
{
    size_t indent = 0;
    for (; line < end && strchr(BLANKS, *line); line++)
        indent += *line == '\t' ? KEY_INDENT : 1;
    while (end > line && strchr(BLANKS, end[-1]))
        end--;
    if (line == end || *line == '#' || (!indent && *line == '='))
        return true;
    if (continues(reader, indent)) {
        strbuf_add_char(&reader->statement, ' ');
    } else {
        if (!end_statement(reader))
            return false;
        reader->line = number;
        reader->indent = indent;
    }
    strbuf_add_bytes(&reader->statement, line, (size_t)(end - line));
    return true;
}

bool cause_has_conditions(const struct cause *cause)
{
    return cause->said || cause->signals[0] || cause->frame || cause->lacks || cause->fact_count;
}

bool cause_table_read(struct cause_table *table, const char *text, size_t length,
                      struct strbuf *error)
{
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    struct reader reader = { table, error, .first_row = table->rows.count, .line = 1 };
    const char *end = text + length;
    bool is_right =
        !memchr(text, '\0', length) || fail(&reader, "this is not plain text; save it as UTF-8");

    if (length >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0)
        text += 3;
    for (size_t number = 1; is_right && text < end; number++) {
        const char *stop = text;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        is_right = take_line(&reader, text, stop, number);
        text = stop + (stop + 1 < end && stop[0] == '\r' && stop[1] == '\n' ? 2 : stop < end);
    }
    is_right = is_right && end_statement(&reader);
    strbuf_free(&reader.statement);
    if (!is_right)
        table->rows.count = reader.first_row;
    return is_right;
}
