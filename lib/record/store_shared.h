/* What the store's callers (store.c) and its thread (store_work.c) share. */
#ifndef MPIWHY_RECORD_STORE_SHARED_H
#define MPIWHY_RECORD_STORE_SHARED_H

#include <stdatomic.h>

#include "record/store.h"
#include "record/store_files.h"

struct store_shared {
    /* Set before the thread starts. */
    char directory[PATH_MAX];
    enum store_mode mode;
    struct store_files launched; /* the launcher's identity; it has no folder */
    bool on_fuse;

    /* Set by callers. */
    struct identity corrected;   /* before STORE_TASK_MOVE */
    struct state *_Atomic state; /* once `mapped` is decided */
    atomic_bool mapped;
    atomic_bool state_lost; /* its file was truncated */
    atomic_int size;

    /* Set by the thread. What `files` points to no longer changes. */
    const struct store_files *_Atomic files;
    struct state *_Atomic mapping;
    atomic_long file_system;
};

extern struct store_shared store;

/* One round of the thread's work, for a set of enum store_task. */
void store_work(unsigned tasks);

#endif
