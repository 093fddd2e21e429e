/* Reads one rank's record, or else its log, into a `struct rank`. Each thread has a reader of its
 * own. */
#ifndef MPIWHY_LOAD_READ_READER_H
#define MPIWHY_LOAD_READ_READER_H

#include "load/read/state_file.h"
#include "load/symbols/symbols.h"
#include "model/job.h"

/* Ranks load the same objects at different pages, so they share these. */
struct mapping {
    uint64_t start, end; /* less the bias */
    uint64_t bias;       /* without the bits of a rank's own `page` */
    struct symbols_object *object;
};

enum { MAPPING_PAGE_SHIFT = 12 };

struct script_line {
    uint64_t address;
    const struct place *place;
};

/* What one rank's addresses stand for: its `object` and `script` events. */
struct address_map {
    const struct mapping *mappings;    /* a later one hides an earlier */
    const uint32_t *pages;             /* for each mapping */
    const struct script_line *scripts; /* by address */
    uint32_t mapping_count, script_count;
};

int script_line_compare(const void *a, const void *b);

bool address_map_is_in_binary(const struct address_map *map, uint64_t address);

const struct place *address_map_place(const struct address_map *map, struct symbols *symbols,
                                      uint64_t address);

/* `count` is at most STATE_STACK_FRAMES. `seen` is the calling thread's own, and spares it the
 * resolver's lock for a stack that it has met before. */
const struct stack *address_map_stack(const struct address_map *map, struct symbols *symbols,
                                      struct map *seen, const uint64_t *addresses, size_t count);

/* What is needed of a rank only until the job is assembled. */
struct rank_notes {
    uint64_t world;
    int size;      /* of the world, by this rank's own account; 0 if unknown */
    bool is_whole; /* its record is as it was written */
    struct pulse pulse;
    const char *state_problem, *log_problem;
    const char *log_path; /* if it was used, or has a problem */
};

/* What the loader keeps of a rank, besides what the model shows. */
struct rank_details {
    const struct input *state; /* its path is NULL if there is no such file */
    const struct input *log;   /* NULL unless its events came from there */
    struct address_map addresses;
    const struct rank_history *history;
    struct rank_notes *notes;
};

struct reader {
    struct symbols *symbols;
    struct arena arena; /* holds all that the ranks point to */
    struct arena notes; /* but their notes */
    struct state_file *file;
    /* Ranks are much alike, and share whatever is equal. */
    struct map texts, fields, objects, scripts, stacks, copies;
    struct log_scratch *log;
};

void reader_init(struct reader *reader, struct symbols *symbols);

/* What was read stays valid: its memory goes to `keeper` and `notes`. */
void reader_finish(struct reader *reader, struct arena *keeper, struct arena *notes);

/* Fills in all of `rank` but its world. A `world` of 0 accepts files of any. */
void reader_read(struct reader *reader, const struct rank_input *input, uint64_t world,
                 struct rank *rank);

/* A rank of which nothing is known. */
struct rank rank_without_files(int number);

/* The path of the program that the rank ran, as safe text; "" if it is not named. */
const char *rank_log_program(const struct rank_input *input, struct arena *arena);

/* What resolves the addresses of the job that has this source. */
struct symbols *on_demand_symbols(struct job_source *source);

/* The rest is shared by the reader's own parts. */

/* A safe, shared copy of at most `limit` bytes. */
const char *reader_text(struct reader *reader, const char *text, size_t limit);
/* A copy that is shared by all who ask for these bytes. */
const void *reader_share(struct reader *reader, const void *bytes, size_t size);
const struct stack *reader_stack(struct reader *reader, const struct rank *rank,
                                 const uint64_t *addresses, size_t count);
void reader_set_origin(struct reader *reader, struct rank *rank, const struct origin *origin);

/* The part of a rank that comes from the tables of its record. False if the file was of no use. It
 * may complain either way. */
bool rank_state_read(struct reader *reader, struct rank *rank, struct complaint *complaint);

struct log_scratch *log_scratch_create(void);
void log_scratch_destroy(struct log_scratch *scratch);

/* The rank's events and what its addresses mean: from the record that was just read or, if that has
 * no events, from its log. False if neither was of use. It may complain either way. */
bool rank_log_read(struct reader *reader, struct rank *rank, const struct input *input,
                   struct complaint *complaint);

/* All events of a rank that has been read, whose record is open unless it has a log in `details`.
 */
struct event_list rank_log_read_all(struct reader *reader, const struct rank *rank);

#endif
