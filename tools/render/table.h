/* Rows of safe text with tabs between their cells, laid out as text or as HTML. A row with
 * no tab spans the table. Zeroed, a table is empty. */
#ifndef MPIWHY_RENDER_TABLE_H
#define MPIWHY_RENDER_TABLE_H

#include "base/alloc.h"
#include "base/array.h"

#include <stdbool.h>

enum { TABLE_COLUMNS_MAX = 8 };

struct table {
    const char *heading; /* a row, or NULL */
    unsigned numeric;    /* a bit for each column that is aligned to the right */
    bool verbatim;       /* the last column is code, which must not be wrapped */
    ARRAY(char *) rows;
};

void table_row(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
void table_free(struct table *table);

struct cell {
    const char *text; /* not terminated */
    int length;
};

/* Returns the number of cells. The last column takes all that is left of the row. */
size_t table_split(const char *row, struct cell cells[TABLE_COLUMNS_MAX]);

#endif
