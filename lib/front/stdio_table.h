/* stdio makes its system calls inside the C library, where no preload sees them. glibc reaches them
 * through a table of functions, so this puts ours there. fprintf and putc cost nothing more. */
#ifndef MPIWHY_FRONT_STDIO_TABLE_H
#define MPIWHY_FRONT_STDIO_TABLE_H

#include <stdbool.h>

/* Returns false, and changes nothing, unless the tables hold just what is expected. */
bool stdio_table_patch(void);

#endif
