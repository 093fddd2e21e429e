#include "record/store_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "format/state.h"
#include "record/libc.h"

enum {
    CLASHES_MAX = 10000,
    HOLE_BYTES = 4096,
    VACANCY_TRIES = 100,
    VACANCY_PAUSE_NS = 10 * 1000 * 1000,
    CREATE = O_RDWR | O_CREAT | O_EXCL,
};

struct name {
    char text[NAME_MAX + 1];
};

static struct name rank_name(const struct store_files *files, const char *suffix)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "rank-%d.%s", files->identity.rank, suffix);
    return name;
}

/* With the pid, because ranks that trade numbers briefly share one. */
static struct name temporary_name(const struct store_files *files)
{
    struct name name;
    snprintf(name.text, sizeof name.text, ".rank-%d.%d", files->identity.rank,
             (int)files->identity.pid);
    return name;
}

static int error_of(int result)
{
    return result < 0 ? errno : 0;
}

/* Network file systems report failed writes only here. */
static int close_after(int fd, int error)
{
    int closing = error_of(libc.close(fd));
    return error ? error : closing;
}

static int open_folder(const struct store_files *files)
{
    return libc.open(files->folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* O_NONBLOCK, lest someone has put a FIFO there. */
static int open_file(const struct store_files *files, const char *name, int flags, int *fd)
{
    int folder = open_folder(files);
    *fd = folder < 0 ? -1
                     : libc.openat(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    int error = error_of(*fd);
    if (folder >= 0)
        libc.close(folder);
    return error;
}

static void remove_file(const struct store_files *files, const char *name)
{
    int folder = open_folder(files);
    if (folder >= 0)
        close_after(folder, libc.unlinkat(folder, name, 0));
}

static int rename_file(const struct store_files *from, const char *old_name,
                       const struct store_files *to, const char *new_name)
{
    int source = open_folder(from);
    if (source < 0)
        return errno;
    int target = open_folder(to);
    if (target < 0)
        return close_after(source, errno);
    int error = error_of(libc.renameat(source, old_name, target, new_name));
    return close_after(source, close_after(target, error));
}

static int write_all(int fd, const char *bytes, size_t length, off_t offset)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = libc.pwrite(fd, bytes + done, length - done, offset + (off_t)done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return count ? errno : EIO;
        done += count < 0 ? 0 : (size_t)count;
    }
    return 0;
}

static int make_one_directory(const char *path, mode_t mode)
{
    return libc.mkdir(path, mode) == 0 || errno == EEXIST ? 0 : errno;
}

int store_files_make_directory(const char *directory)
{
    if (libc.access(directory, F_OK) == 0)
        return 0;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s", directory) >= (int)sizeof path)
        return ENAMETOOLONG;
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        int error =
            slash == path || libc.access(path, F_OK) == 0 ? 0 : make_one_directory(path, 0777);
        if (error)
            return error;
        *slash = '/';
    }
    return make_one_directory(path, 0777);
}

static int create_log(const struct store_files *files)
{
    const struct identity *identity = &files->identity;
    struct event event;
    event_begin(&event, EVENT_KIND_START);
    event_add_int(&event, "version", EVENT_FORMAT_VERSION);
    event_add_text(&event, "job", identity->job);
    event_add_hex(&event, "world", identity->world);
    event_add_int(&event, "rank", identity->rank);
    event_add_int(&event, "size", identity->size);
    event_add_text(&event, "host", identity->host);
    event_add_int(&event, "pid", identity->pid);
    event_add_text(&event, "launcher", identity->launcher);
    if (identity->spawned) {
        event_add_hex(&event, "parent-world", identity->parent_world);
        event_add_hex(&event, "parent-comm", identity->parent_comm);
    }
    char line[EVENT_LINE_MAX];
    size_t length = event_format(&event, files->start, line);

    int fd;
    int error = open_file(files, rank_name(files, "log").text, CREATE, &fd);
    return error ? error : close_after(fd, write_all(fd, line, length, 0));
}

static int name_folder(struct store_files *files, const char *directory,
                       const struct identity *identity, int clash)
{
    char suffix[16] = "";
    if (clash)
        snprintf(suffix, sizeof suffix, ".%d", clash);
    files->identity = *identity;
    if (!identity->job_given) {
        size_t length = strlen(identity->job);
        snprintf(files->identity.job + length, sizeof identity->job - length, "%s", suffix);
    }
    int length = snprintf(files->folder, sizeof files->folder, "%s/%s.%016" PRIx64 "%s", directory,
                          identity->job, identity->world, suffix);
    return length < (int)sizeof files->folder ? 0 : ENAMETOOLONG;
}

int store_files_create(struct store_files *files, const char *directory,
                       const struct identity *identity, struct event_time start)
{
    files->start = start;
    int error = store_files_make_directory(directory);
    for (int clash = 0; !error && clash < CLASHES_MAX; clash++) {
        error = name_folder(files, directory, identity, clash);
        if (!error)
            error = make_one_directory(files->folder, 0700);
        if (error)
            return error;
        /* A link or a file in the folder's place is a clash too. */
        error = create_log(files);
        if (error != EEXIST && error != ENOTDIR && error != ELOOP)
            return error;
        error = 0;
    }
    return error ? error : EEXIST;
}

int store_files_append(const struct store_files *files, const char *lines, size_t length)
{
    int fd;
    int error = open_file(files, rank_name(files, "log").text, O_WRONLY, &fd);
    if (error)
        return error;
    struct stat status;
    if (libc.fstat(fd, &status) != 0)
        return close_after(fd, errno);
    if (!S_ISREG(status.st_mode))
        return close_after(fd, EINVAL);
    error = write_all(fd, lines, length, status.st_size);
    if (error && libc.ftruncate(fd, status.st_size) != 0)
        error = errno;
    return close_after(fd, error);
}

void store_files_describe(const struct store_files *files, struct state *state)
{
    const struct identity *identity = &files->identity;
    struct state_header *header = &state->header;
    state_describe_layout(header);
    header->flags = identity->spawned ? STATE_SPAWNED : 0;
    header->rank = identity->rank;
    header->size = identity->size;
    header->pid = identity->pid;
    header->world = identity->world;
    header->parent_world = identity->parent_world;
    header->parent_comm = identity->parent_comm;
    header->started_ms = files->start.wall_ms;
    strncpy(header->job, identity->job, sizeof header->job);
    strncpy(header->host, identity->host, sizeof header->host);
    memcpy(header->magic, STATE_MAGIC, sizeof header->magic);
}

static bool is_hole(const char *bytes, size_t length)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0;
}

static int write_sparse(int fd, const char *bytes, size_t length)
{
    int error = error_of(libc.ftruncate(fd, (off_t)length));
    size_t run = 0;
    for (size_t at = 0; !error && at < length; at += HOLE_BYTES) {
        size_t piece = length - at < HOLE_BYTES ? length - at : HOLE_BYTES;
        if (is_hole(bytes + at, piece)) {
            error = write_all(fd, bytes + run, at - run, (off_t)run);
            run = at + piece;
        }
    }
    return error ? error : write_all(fd, bytes + run, length - run, (off_t)run);
}

static int create_temporary(const struct store_files *files, int *fd)
{
    struct name name = temporary_name(files);
    int error = open_file(files, name.text, CREATE, fd);
    if (error != EEXIST)
        return error;
    remove_file(files, name.text);
    return open_file(files, name.text, CREATE, fd);
}

/* Puts the temporary file in the state's place or, after an error, removes it. */
static int publish_temporary(const struct store_files *files, int error)
{
    struct name name = temporary_name(files);
    if (!error)
        error = rename_file(files, name.text, files, rank_name(files, "state").text);
    if (error)
        remove_file(files, name.text);
    return error;
}

int store_files_write_state(const struct store_files *files, const struct state *state)
{
    int fd;
    int error = create_temporary(files, &fd);
    if (error)
        return error;
    error = write_sparse(fd, (const char *)state, sizeof *state);
    return publish_temporary(files, close_after(fd, error));
}

/* A hole would turn a full disk into SIGBUS. */
int store_files_map_state(const struct store_files *files, struct state **state)
{
    int fd;
    int error = create_temporary(files, &fd);
    if (error)
        return error;
    struct state *mapping = MAP_FAILED;
    error = libc.posix_fallocate(fd, 0, sizeof *mapping);
    if (!error) {
        mapping = libc.mmap(NULL, sizeof *mapping, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        error = mapping == MAP_FAILED ? errno : 0;
    }
    if (!error)
        store_files_describe(files, mapping);
    error = publish_temporary(files, close_after(fd, error));
    if (!error)
        *state = mapping;
    else if (mapping != MAP_FAILED)
        munmap(mapping, sizeof *mapping);
    return error;
}

/* When a launcher's ranks are reordered, the number's last holder is on its way out too. */
static int create_log_when_vacant(const struct store_files *files)
{
    int error = create_log(files);
    for (int tries = 0; error == EEXIST && tries < VACANCY_TRIES; tries++) {
        nanosleep(&(struct timespec){ .tv_nsec = VACANCY_PAUSE_NS }, NULL);
        error = create_log(files);
    }
    return error;
}

int store_files_move(struct store_files *to, const struct store_files *from, const char *directory,
                     const struct identity *identity)
{
    struct name parked = temporary_name(from);
    bool has_state = rename_file(from, rank_name(from, "state").text, from, parked.text) == 0;
    remove_file(from, rank_name(from, "log").text);

    int error;
    if (identity->world == from->identity.world) {
        *to = *from;
        to->identity.rank = identity->rank;
        to->identity.size = identity->size;
        error = create_log_when_vacant(to);
    } else {
        error = store_files_create(to, directory, identity, from->start);
    }
    if (!error && has_state)
        error = rename_file(from, parked.text, to, rank_name(to, "state").text);
    if (error)
        remove_file(from, parked.text);
    libc.rmdir(from->folder);
    return error;
}

int store_files_claim(const struct store_files *files, const char *topic)
{
    struct name name;
    snprintf(name.text, sizeof name.text, ".said-%s", topic);
    int fd;
    int error = open_file(files, name.text, CREATE, &fd);
    return error ? error : close_after(fd, 0);
}
