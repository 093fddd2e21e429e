#include "record/store/say.h"

#include <string.h>
#include <time.h>

#include "system/keep_errno.h"
#include "system/libc.h"

static struct {
    struct link *link;
    pid_t process; /* 0 before the start */
    struct stat first_stderr;
    atomic_uint messages_printed;
    atomic_uint held_count;
    struct link_notice held[LINK_NOTICES];
} voice;

void say_start(struct link *link)
{
    libc.fstat(STDERR_FILENO, &voice.first_stderr);
    voice.link = link;
    voice.process = getpid();
}

/* A closed pipe or a size limit on standard error must not end a job that would not have
 * written there. */
static void write_without_signals(const char *bytes, size_t length)
{
    sigset_t raised;
    sigset_t before;

    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    if (libc.write(STDERR_FILENO, bytes, length) < 0 && (errno == EPIPE || errno == EFBIG)) {
        sigdelset(&raised, errno == EPIPE ? SIGXFSZ : SIGPIPE);
        sigtimedwait(&raised, NULL, &(struct timespec){ 0 });
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A program that has closed all its descriptors may have a data file at number 2. */
static bool has_first_stderr(void)
{
    struct stat now;

    return !voice.process ||
           (libc.fstat(STDERR_FILENO, &now) == 0 && now.st_dev == voice.first_stderr.st_dev &&
            now.st_ino == voice.first_stderr.st_ino);
}

static void post(struct link_notice *notices, atomic_uint *count, const char *topic,
                 const char *line)
{
    unsigned index = atomic_load(count) < LINK_NOTICES ? atomic_fetch_add(count, 1) : LINK_NOTICES;

    if (index >= LINK_NOTICES)
        return;
    strncpy(notices[index].topic, topic, LINK_TOPIC - 1);
    memcpy(notices[index].text, line, strlen(line) + 1);
    atomic_store(&notices[index].is_ready, true);
}

void say_line(const char *text)
{
    KEEP_ERRNO;
    char line[LINK_TEXT];

    link_make_line(line, text);
    if (has_first_stderr())
        write_without_signals(line, strlen(line));
    else
        post(voice.held, &voice.held_count, "", line);
}

void say_once(const char *topic, const char *text)
{
    char line[LINK_TEXT];

    link_make_line(line, text);
    if (!voice.link || voice.process != getpid())
        return;
    for (size_t i = 0; i < LINK_NOTICES; i++)
        if (voice.link->notices[i].is_ready && strcmp(voice.link->notices[i].topic, topic) == 0)
            return;
    post(voice.link->notices, &voice.link->notice_count, topic, line);
}

void say_waiting(void)
{
    KEEP_ERRNO;
    unsigned printed = atomic_load(&voice.messages_printed);
    unsigned sent = voice.link ? atomic_load(&voice.link->message_bytes) : 0;

    if (printed < sent && sent <= LINK_MESSAGES && has_first_stderr() &&
        atomic_compare_exchange_strong(&voice.messages_printed, &printed, sent)) {
        write_without_signals(voice.link->messages + printed, sent - printed);
        atomic_store(&voice.link->printed_bytes, sent);
    }
    for (struct link_notice *held = voice.held; held < voice.held + LINK_NOTICES; held++)
        if (atomic_load(&held->is_ready) && has_first_stderr() &&
            atomic_exchange(&held->is_ready, false))
            write_without_signals(held->text, strlen(held->text));
}
