#include "record/log_say.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "format/textbuf.h"
#include "record/libc.h"
#include "record/log.h"
#include "record/store.h"
#include "record/store_thread.h"

enum { SAY_MAX = 1024, TOPIC_MAX = 32, NOTICES_MAX = 16 };

enum notice_stage { NOTICE_FREE, NOTICE_FILLING, NOTICE_WAITING, NOTICE_DONE };

static struct notice {
    atomic_int stage;
    char topic[TOPIC_MAX];
    char text[SAY_MAX];
} notices[NOTICES_MAX];

static struct stat first_stderr;
static atomic_bool started;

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

/* Also the controls U+0080 to U+009F, which terminals obey in UTF-8. */
static void replace_controls(char *text)
{
    for (unsigned char *byte = (unsigned char *)text; *byte; byte++) {
        if (byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] <= 0x9f)
            byte[0] = byte[1] = '?';
        else if (*byte < ' ' || *byte == 0x7f)
            *byte = '?';
    }
}

void log_say_start(void)
{
    libc.fstat(STDERR_FILENO, &first_stderr);
    atomic_store(&started, true);
}

/* A program that has closed all its descriptors may have a data file at number 2. */
static bool is_stderr_replaced(void)
{
    struct stat now;
    return atomic_load(&started) &&
           (libc.fstat(STDERR_FILENO, &now) != 0 || now.st_dev != first_stderr.st_dev ||
            now.st_ino != first_stderr.st_ino);
}

static bool print(const char *text)
{
    if (is_stderr_replaced())
        return false;
    char buffer[SAY_MAX];
    struct textbuf line = textbuf_on(buffer, sizeof buffer);
    textbuf_add(&line, "mpiwhy: ");
    textbuf_add(&line, text);
    replace_controls(buffer);
    buffer[line.length] = '\n';
    write_without_signals(buffer, line.length + 1);
    return true;
}

static void copy_text(char *buffer, size_t size, const char *text)
{
    struct textbuf copy = textbuf_on(buffer, size);
    textbuf_add(&copy, text);
}

/* Returns NULL if the topic has been raised before, or too many have. An empty topic is nobody
 * else's. */
static struct notice *new_notice(const char *topic)
{
    for (struct notice *notice = notices; notice < notices + NOTICES_MAX; notice++) {
        int stage = NOTICE_FREE;
        if (atomic_compare_exchange_strong(&notice->stage, &stage, NOTICE_FILLING)) {
            copy_text(notice->topic, sizeof notice->topic, topic);
            return notice;
        }
        if (*topic && stage != NOTICE_FILLING && strncmp(notice->topic, topic, TOPIC_MAX - 1) == 0)
            break;
    }
    return NULL;
}

static void hand_to_thread(struct notice *notice, const char *text)
{
    copy_text(notice->text, sizeof notice->text, text);
    atomic_store(&notice->stage, NOTICE_WAITING);
    store_thread_ask(STORE_TASK_ROUND);
}

void log_say(const char *text)
{
    int saved = errno;
    struct notice *notice = print(text) ? NULL : new_notice("");
    if (notice)
        hand_to_thread(notice, text);
    errno = saved;
}

void log_say_once(const char *topic, const char *text)
{
    struct notice *notice = store_is_forked() ? NULL : new_notice(topic);
    if (!notice)
        return;
    if (store_thread_is_answering()) {
        hand_to_thread(notice, text);
        return;
    }
    atomic_store(&notice->stage, NOTICE_DONE);
    if (store_identity()->rank == 0)
        log_say(text);
}

/* The claim is a name in the kernel's abstract namespace, which needs no storage and leaves
 * nothing behind. The socket is never listened on, and stays open to hold the name. */
bool log_say_claim_on_host(const char *topic)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    struct textbuf name = textbuf_on(address.sun_path + 1, sizeof address.sun_path - 1);
    textbuf_add(&name, "mpiwhy.");
    textbuf_add_digits(&name, store_identity()->world, 16, 1);
    textbuf_add(&name, ".");
    textbuf_add(&name, topic);
    socklen_t length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + name.length);

    int fd = libc.socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || libc.bind(fd, (const struct sockaddr *)&address, length) == 0)
        return true;
    bool taken = errno == EADDRINUSE;
    libc.close(fd);
    return !taken;
}

void log_say_waiting(bool (*is_first)(const char *topic))
{
    for (struct notice *notice = notices; notice < notices + NOTICES_MAX; notice++) {
        int stage = NOTICE_WAITING;
        if (atomic_compare_exchange_strong(&notice->stage, &stage, NOTICE_DONE) &&
            (!*notice->topic || is_first(notice->topic)))
            print(notice->text);
    }
}
