/* The part of a rank that comes from its log: its events, and what its addresses mean. */
#ifndef MPIWHY_LOAD_RANK_LOG_H
#define MPIWHY_LOAD_RANK_LOG_H

#include "load/reader.h"

/* Well above what a rank writes, since mail and editors add to a file. */
enum { RANK_LOG_BYTES_MAX = 2 * 1024 * 1024 };

struct log_scratch *log_scratch_create(void);
void log_scratch_destroy(struct log_scratch *scratch);

/* False if the file was of no use. It may complain either way. */
bool rank_log_read(struct reader *reader, struct rank *rank, struct complaint *complaint);

/* Reads only as far as the `start` line. */
bool rank_log_origin(const struct input *input, struct origin *origin, struct complaint *complaint);

/* The path of the program that wrote the log, as safe text; "" if it does not say. */
const char *rank_log_program(const struct input *input, struct arena *arena);

#endif
