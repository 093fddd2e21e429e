/* A rank's two files, written by plain blocking calls. The store's thread is built on these, and a
 * generator can write any number of ranks with them:
 *
 *   store_files_create(&files, directory, &identity, start);
 *   store_files_append(&files, lines, length);        lines from event_format
 *   store_files_describe(&files, state);
 *   store_files_write_state(&files, state);
 *
 * Files are made exclusively, with mode 0600; no symbolic link is followed below the directory; no
 * descriptor stays open. Functions that return int return 0 or an errno value.
 */
#ifndef MPIWHY_RECORD_STORE_FILES_H
#define MPIWHY_RECORD_STORE_FILES_H

#include <limits.h>

#include "format/event.h"
#include "record/identity.h"

struct state;

struct store_files {
    struct identity identity; /* after a clash, with the job id that was really used */
    struct event_time start;
    char folder[PATH_MAX];
};

/* Makes the directory and the world's folder as needed, and the log with its `start` line. */
int store_files_create(struct store_files *files, const char *directory,
                       const struct identity *identity, struct event_time start);

/* Adds all of the lines or none. */
int store_files_append(const struct store_files *files, const char *lines, size_t length);

/* Fills in the state's header. */
void store_files_describe(const struct store_files *files, struct state *state);

/* Replaces the state file in one step. Pages of zeros become holes. */
int store_files_write_state(const struct store_files *files, const struct state *state);

/* Makes a state file with all its blocks allocated, fills in its header and maps it. */
int store_files_map_state(const struct store_files *files, struct state **state);

/* Gives the state file, if there is one, to a corrected identity, with a new log that holds only
 * its `start` line. The old log is removed, and so is its folder once empty. */
int store_files_move(struct store_files *to, const struct store_files *from, const char *directory,
                     const struct identity *identity);

/* Returns EEXIST if a rank of the world has claimed `topic` before. */
int store_files_claim(const struct store_files *files, const char *topic);

/* As mkdir -p. */
int store_files_make_directory(const char *directory);

#endif
