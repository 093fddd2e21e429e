/* The part of a rank that comes from its log: its events, and what its addresses mean. */
#ifndef MPIWHY_LOAD_READ_RANK_LOG_H
#define MPIWHY_LOAD_READ_RANK_LOG_H

#include "load/read/reader.h"

struct log_scratch *log_scratch_create(void);
void log_scratch_destroy(struct log_scratch *scratch);

/* From the record that was just read or, if that has no events, from the rank's log. False if
 * neither was of use. It may complain either way. */
bool rank_log_read(struct reader *reader, struct rank *rank, struct complaint *complaint);

/* The path of the program that the rank ran, as safe text; "" if it is not named. */
const char *rank_log_program(const struct rank_input *input, struct arena *arena);

#endif
