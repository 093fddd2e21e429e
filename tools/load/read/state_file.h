/* Reads one rank's record by its directory, into the layout of this version. */
#ifndef MPIWHY_LOAD_READ_STATE_FILE_H
#define MPIWHY_LOAD_READ_STATE_FILE_H

#include "load/read/host_file.h"

#include <zlib.h>

/* It serves one record after another, and keeps the host's file open between them. */
struct state_file {
    struct state *state; /* holds the header, the counts, and the sections that have been read */
    struct origin origin;
    struct complaint damage; /* the first that was met in this record */

    struct host_file host;
    const char *path; /* of `host` */
    size_t offset;
    bool is_verified;                              /* by its checksum */
    struct state_section sections[STATE_SECTIONS]; /* as they are stored */
    ARRAY(char) copy, entries, deflated;
    z_stream inflater;
};

struct state_file *state_file_create(void);
void state_file_destroy(struct state_file *file);

/* Finds the rank's newest whole record. Also reads, unchecked, its summary, watch, end and
 * threads. False, with the reason in `damage`, if there is none. */
bool state_file_open(struct state_file *file, const struct input *input, int rank);

/* The next record is looked for in a file that is opened anew, which a network file system needs
 * to show what has changed. */
void state_file_close(struct state_file *file);

/* Fills the section of `file->state`, and returns its count: 0 if it is absent or damaged. */
size_t state_file_read(struct state_file *file, enum state_section_index section);

/* What a copy says about the present. */
enum copy_age {
    COPY_NONE,    /* the rank writes the record itself, or it had ended or fallen silent */
    COPY_CURRENT, /* its keeper lives */
    COPY_OVERDUE, /* ... but has not renewed it for long */
    COPY_RECENT,  /* it is too soon to tell whether its keeper lives */
    COPY_LAST,
};

/* What two readings of a rank are compared by. */
struct pulse {
    uint64_t heartbeat;
    uint64_t progress; /* moves twice for each call */
    double idle_seconds;
    double period_seconds; /* within which a copy is renewed; 0 for COPY_NONE */
    enum copy_age copy;
    bool quiet, starting, ended, silent, in_nan_loop;
};

/* Of the open record. */
struct pulse state_file_pulse(const struct state_file *file);

#endif
