/* Reads one rank's record, or else its log, into a `struct rank`. Each thread has a reader of its
 * own. */
#ifndef MPIWHY_LOAD_READ_READER_H
#define MPIWHY_LOAD_READ_READER_H

#include "load/read/address_map.h"
#include "load/read/input.h"
#include "load/read/state_file.h"
#include "model/job.h"

/* What the loader keeps of a rank, besides what the model shows. */
struct rank_details {
    struct rank_input input;
    uint64_t world;
    int size; /* of the world, by this rank's own account; 0 if unknown */
    struct address_map addresses;
    struct pulse pulse;
    bool is_whole;              /* its record is as it was written */
    const uint16_t *team_slots; /* where each of the rank's teams lies in the file */
    const char *state_problem, *log_problem;
    const struct rank_history *history;
};

struct reader {
    struct symbols *symbols;
    bool detailed;      /* keep the log's lines of detail */
    struct arena arena; /* holds all that the ranks point to */
    struct state_file *file;
    /* Ranks are much alike, and share whatever is equal. */
    struct map texts, fields, objects, scripts, stacks;
    struct log_scratch *log;
};

void reader_init(struct reader *reader, struct symbols *symbols, bool detailed);

/* What was read stays valid: its memory goes to `keeper`. */
void reader_finish(struct reader *reader, struct arena *keeper);

/* Fills in all of `rank` but its world. A `world` of 0 accepts files of any. */
void reader_read(struct reader *reader, const struct rank_input *input, uint64_t world,
                 struct rank *rank);

/* A rank of which nothing is known. */
struct rank rank_without_files(int number);

/* For rank_log.c and rank_state.c. */

/* A safe, shared copy of at most `limit` bytes. */
const char *reader_text(struct reader *reader, const char *text, size_t limit);
const struct stack *reader_stack(struct reader *reader, const struct rank *rank,
                                 const uint64_t *addresses, size_t count);
void reader_set_origin(struct reader *reader, struct rank *rank, const struct origin *origin);

#endif
