/* What a rank shares with its host's keeper, the process that does all the file work.
 *
 * The rank makes a System V segment, which no file system or limit on file size touches and which
 * goes with its last user, and sends the id to the keeper's socket. The keeper answers with one
 * `struct link_reply`, and a descriptor of the host's file if the rank may map its record there.
 */
#ifndef MPIWHY_FORMAT_LINK_H
#define MPIWHY_FORMAT_LINK_H

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>

#include "format/oom_kills.h"
#include "format/state.h"

#define LINK_WAKE_SIGNAL SIGURG

enum { LINK_NOTICES = 8, LINK_TOPIC = 32, LINK_TEXT = 1024, LINK_MESSAGES = 32 * 1024 };

enum link_storage { LINK_MAP_IF_LOCAL, LINK_MAP, LINK_COPY };

struct link_reply {
    bool is_taken;  /* another process has joined this keeper as the same rank */
    int64_t offset; /* of the record in the file */
};

/* A line that only one rank of the world is to print. */
struct link_notice {
    atomic_bool is_ready;
    char topic[LINK_TOPIC];
    char text[LINK_TEXT];
};

/* The options of the same names. */
struct link_settings {
    int report, kill;
    uint32_t timeout_ms;
};

struct link {
    /* From the rank. */
    char directory[PATH_MAX]; /* it may hold placeholders */
    char support_group[256];
    char config[PATH_MAX]; /* the site file, or "" */
    char kill_counter[OOM_KILLS_PATH];
    enum link_storage storage;
    bool job_is_given;
    struct link_settings settings;
    atomic_bool has_lost_data;   /* the program's, in a file of its own */
    atomic_uint printed_bytes;   /* of `messages` */
    atomic_bool has_lost_record; /* its file was truncated */
    atomic_bool stays_in_memory; /* its record is the segment's, and has to be copied */
    atomic_uint asked;           /* rises when it wants all that it has recorded to be stored */
    atomic_uint notice_count;
    struct link_notice notices[LINK_NOTICES];

    /* From the keeper. */
    _Atomic pid_t keeper;
    atomic_bool is_refused;   /* as `is_taken`, for a rank that did not wait for the reply */
    _Atomic int64_t alive_ms; /* by the monotonic clock */
    atomic_uint served;       /* the latest `asked` that it has seen to */
    atomic_long file_system;  /* the directory's statfs type; 0 while it is not known */
    atomic_bool has_folder;
    char job[STATE_NAME]; /* once it has one: the job's id, which a clash gives a suffix */
    atomic_bool is_held;  /* it is not to end before the job's verdict is out */
    atomic_bool must_end; /* since the job hangs */
    atomic_uint message_bytes;
    char messages[LINK_MESSAGES]; /* for the rank to print on standard error */
};

struct link_segment {
    struct link link;
    _Alignas(65536) struct state state;
};

/* Makes "mpiwhy: TEXT\n", with control characters replaced. Async-signal-safe. */
void link_make_line(char line[LINK_TEXT], const char *text);

#endif
