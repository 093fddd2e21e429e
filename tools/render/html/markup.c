#include "render/html/html.h"

#include <string.h>

static void add_escaped(struct strbuf *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (strchr("<>&\"'", text[i]))
            strbuf_printf(out, "&#%d;", text[i]);
        else
            strbuf_add_char(out, text[i]);
    }
}

void markup(struct strbuf *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *next = format; *next; next++) {
        if (*next != '%' || *++next == '%') {
            strbuf_add_char(out, *next);
        } else if (*next == 's') {
            const char *text = va_arg(arguments, const char *);
            add_escaped(out, text, strlen(text));
        } else if (*next == 'd') {
            strbuf_printf(out, "%d", va_arg(arguments, int));
        } else if (*next == 'z') {
            strbuf_printf(out, "%zu", va_arg(arguments, size_t));
            next += strlen("u");
        } else {
            strbuf_printf(out, "%.*f", next[1] - '0', va_arg(arguments, double));
            next += strlen("Nf");
        }
    }
    va_end(arguments);
}

static void write_row(struct strbuf *out, const char *row, unsigned numeric, const char *tag)
{
    struct cell cells[TABLE_COLUMNS_MAX];
    size_t count = table_split(row, cells);
    markup(out, "<tr>");
    for (size_t i = 0; i < count; i++) {
        markup(out, "<%s", tag);
        if (count == 1)
            markup(out, " colspan=%d class=wide", TABLE_COLUMNS_MAX);
        else if (numeric & 1U << i)
            markup(out, " class=number");
        markup(out, ">");
        add_escaped(out, cells[i].text, (size_t)cells[i].length);
        markup(out, "</%s>", tag);
    }
    markup(out, "</tr>\n");
}

void markup_table(struct strbuf *out, struct table *table)
{
    if (table->rows.count == 0)
        return;
    markup(out, "<div class=scroll><table>\n");
    if (table->heading)
        write_row(out, table->heading, table->numeric, "th");
    for (size_t i = 0; i < table->rows.count; i++)
        write_row(out, table->rows.items[i], table->numeric, "td");
    markup(out, "</table></div>\n");
    table_free(table);
}

void markup_section(struct strbuf *out, const char *id, const char *title, const char *explanation)
{
    markup(out, "<section id=%s><h2>%s</h2>\n", id, title);
    if (explanation)
        markup(out, "<p class=aside>%s</p>\n", explanation);
}

void markup_titled_table(struct strbuf *out, const char *id, const char *title, struct table *table)
{
    if (table->rows.count > 0) {
        markup_section(out, id, title, NULL);
        markup_table(out, table);
        markup(out, "</section>\n");
    }
}

void markup_start(struct strbuf *out, const char *title)
{
    markup(out,
           "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
           "<meta http-equiv=Content-Security-Policy "
           "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
           "<meta name=viewport content='width=device-width'>\n<title>mpiwhy: %s</title>\n",
           title);
    html_style(out);
}

void markup_bar(struct strbuf *out, const char *label, double length, const char *value,
                const char *aside)
{
    markup(out,
           "<div class=label>%s</div><div><i class=lost style='width:%.1f%%'></i></div>"
           "<div class='label number'>%s</div><div class=aside>%s</div>\n",
           label, 100 * length, value, aside);
}
