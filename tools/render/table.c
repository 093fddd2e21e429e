#include "render/table.h"

#include <string.h>

void table_row(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ARRAY_PUSH(&table->rows, xvasprintf(format, arguments));
    va_end(arguments);
}

void table_free(struct table *table)
{
    for (size_t i = 0; i < table->rows.count; i++)
        free(table->rows.items[i]);
    ARRAY_FREE(&table->rows);
}

size_t table_split(const char *row, struct cell cells[TABLE_COLUMNS_MAX])
{
    for (size_t count = 1;; count++) {
        size_t length = count < TABLE_COLUMNS_MAX ? strcspn(row, "\t") : strlen(row);
        cells[count - 1] = (struct cell){ row, (int)length };
        if (row[length] == '\0')
            return count;
        row += length + 1;
    }
}
