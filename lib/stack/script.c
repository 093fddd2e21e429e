#include "stack/script.h"

#include <string.h>

#include "format/textbuf.h"
#include "record/tables/log.h"
#include "stack/address.h"
#include "stack/memo.h"

static struct memo defined; /* address to label */
static char labels[MEMO_ENTRIES][SCRIPT_LABEL_MAX];
static atomic_uint label_count;

uint64_t script_mix_text(uint64_t key, const char *text)
{
    do
        key = memo_mix(key, (unsigned char)*text);
    while (*text++);
    return key;
}

static const char *make_label(const char *file, int line, const char *function)
{
    unsigned index = atomic_fetch_add(&label_count, 1);

    if (index >= MEMO_ENTRIES)
        return "?";
    struct textbuf text = textbuf_on(labels[index], SCRIPT_LABEL_MAX);
    size_t part = (SCRIPT_LABEL_MAX - sizeof "@:12345") / 2;

    textbuf_add_n(&text, function, strnlen(function, part));
    textbuf_add(&text, "@");
    textbuf_add_n(&text, basename(file), strnlen(basename(file), part));
    textbuf_add(&text, ":");
    textbuf_add_int(&text, line);
    return labels[index];
}

static void log_line(uint64_t address, const char *file, int line, const char *function)
{
    struct event event;

    event_begin(&event, EVENT_script);
    event_add_hex(&event, FIELD_address, address);
    event_add_int(&event, FIELD_line, line);
    event_add_text(&event, FIELD_function, function);
    event_add_text(&event, FIELD_file, file);
    log_append(&event);
}

uint64_t script_address(const char *file, int line, const char *function)
{
    uint64_t address =
        STACK_SCRIPT_BIT | script_mix_text(script_mix_text((uint64_t)line, file), function);

    if (script_label(address))
        return address;
    if (memo_is_full(&defined) ||
        !memo_put(&defined, address, (uintptr_t)make_label(file, line, function)))
        return STACK_SCRIPT_BIT;
    log_line(address, file, line, function);
    return address;
}

const char *script_label(uint64_t address)
{
    return (const char *)(uintptr_t)memo_get(&defined, address);
}
