/* Reads a file through a window of fixed size, from storage rather than cache where it can. */
#ifndef MPIWHY_FILES_READER_H
#define MPIWHY_FILES_READER_H

#include "files/storage.h"

struct reader {
    int fd;
    bool direct; /* the descriptor bypasses the cache */
    bool cached; /* something may have come from the cache */
    char *window;
    int64_t first, end; /* what the window holds */
};

bool reader_open(struct reader *reader, const struct storage *storage);

/* Pushes this host's writes to storage and empties the window. Call after every write. */
void reader_refresh(struct reader *reader);

/* Points `bytes` at the file from `offset`, and returns how many there are: at most `length`, 0 at
 * the end of the file, -1 after an error. It reads ahead, but not past `horizon`. */
int64_t reader_get(struct reader *reader, int64_t offset, int64_t length, int64_t horizon,
                   const char **bytes);

void reader_close(struct reader *reader);

#endif
