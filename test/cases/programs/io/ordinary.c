/* ordinary SCENARIO...: files that are written without MPI-IO. Each scenario's file has its name.
 * "small" is a small disk and "fuse" is faultfs; the names that start with ok_ lose nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BIG = 200000, RECORD = 100 };

static int rank, size;
static char data[BIG];

/* The output shows what the program saw, to be compared with a run without the recorder. */
static long show(long result)
{
    if (rank == 0)
        printf("%ld %d\n", result, errno);
    errno = EDOM;
    return result;
}

static int create(const char *name)
{
    return open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
}

static void fill_disk(void)
{
    struct statvfs disk;
    int file = open("small/ballast", O_WRONLY | O_CREAT, 0600);

    fstatvfs(file, &disk);
    posix_fallocate(file, lseek(file, 0, SEEK_END), (off_t)(disk.f_bavail * disk.f_bsize));
    close(file);
}

static void make_room(void)
{
    unlink("small/ballast");
}

static int write_all(int file, const char *bytes, size_t length)
{
    for (ssize_t done; length > 0; bytes += done, length -= (size_t)done)
        if ((done = write(file, bytes, length)) <= 0)
            return -1;
    return 0;
}

static void ok_retried(void)
{
    int file = create("small/ok_retried");

    fill_disk();
    show(write(file, data, 5000));
    make_room();
    show(write(file, data, 5000));
    close(file);
    truncate("small/ok_retried", 0);
}

static void ok_rewritten(void)
{
    FILE *file = fopen("small/ok_rewritten", "w");

    show((long)fwrite(data, 1, BIG, file));
    show(fclose(file));
    file = fopen("small/ok_rewritten", "w");
    fputs("less\n", file);
    show(fclose(file));
}

static void ok_many_stubs(void)
{
    fill_disk();
    for (int i = 0; i < 2000; i++) {
        int file = create("small/stub");
        write(file, data, 10);
        close(file);
        remove("small/stub");
    }
    make_room();
}

static void ok_replaced(void)
{
    int file = create("small/ok_replaced");

    show(write_all(file, data, BIG));
    close(file);
    close(create("small/fresh"));
    show(rename("small/fresh", "small/ok_replaced"));
}

static void ok_reserved_less(void)
{
    int file = create("small/ok_reserved_less");

    show(posix_fallocate(file, 0, BIG));
    show(fallocate(file, 0, 0, BIG));
    show(write(file, data, 100));
    close(file);
}

static void ok_short_writes_finished(void)
{
    int file = create("fuse/ok.dribble");

    show(write_all(file, data, BIG));
    show(fsync(file));
    show(close(file));
}

static void ok_no_files(void)
{
    int ends[2], full = open("/dev/full", O_WRONLY), proc = open("/proc/self/comm", O_RDONLY);

    pipe2(ends, O_NONBLOCK);
    show(write(ends[1], data, BIG));
    show(write(ends[1], data, BIG));
    show(write(full, data, 10));
    show(write(proc, data, 10));
    show(write(-1, data, 10));
    show(open("small/missing/file", O_WRONLY | O_CREAT, 0600));
    show(rename("small/missing", "small/other"));
    show(fsync(ends[0]));
}

static void ok_child(void)
{
    int file = create("small/ok_child");

    fflush(stdout);
    if (fork() == 0)
        _exit(write(file, data, BIG) == BIG);
    wait(NULL);
    close(file);
    truncate("small/ok_child", 0);
}

static int handlers_file;

static void write_in_handler(int signal)
{
    int saved_errno = errno;

    (void)signal;
    write(handlers_file, data, 10);
    close(create("small/from_handler"));
    errno = saved_errno;
}

static void *write_until_cancelled(void *unused)
{
    for (;;) {
        int file = create("small/from_thread");
        write(handlers_file, data, 10);
        write(file, data, 10);
        close(file);
    }
    return unused;
}

/* Writes fail all the while, in threads and in handlers on the smallest of stacks. */
static void ok_threads_and_handlers(void)
{
    static char stack[16384];
    pthread_t threads[2];

    fill_disk();
    handlers_file = create("small/shared");
    sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
    sigaction(SIGUSR1,
              &(struct sigaction){ .sa_handler = write_in_handler, .sa_flags = SA_ONSTACK }, NULL);
    raise(SIGUSR1);
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, write_until_cancelled, NULL);
    for (int i = 0; i < 300; i++) {
        pthread_kill(threads[i % 2], SIGUSR1);
        raise(SIGUSR1);
    }
    for (int i = 0; i < 2; i++) {
        pthread_cancel(threads[i]);
        pthread_join(threads[i], NULL);
    }
    unlink("small/shared");
    unlink("small/from_thread");
    make_room();
}

static void write_record(const char *name, int flags, int place, int value)
{
    int file = open(name, O_WRONLY | O_CREAT | flags, 0600); /* the shared open */

    lseek(file, (off_t)place * RECORD, SEEK_SET);
    write(file, data + value, RECORD);
    close(file);
}

static void ok_shared(void)
{
    write_record("ok_appended", O_APPEND, 0, rank);
    write_record("ok_disjoint", 0, rank, rank);
    write_record("ok_copies", 0, 0, 0);
    for (int turn = 0; turn < size; turn++) {
        if (turn == rank)
            write_record("ok_barriers", 0, 0, rank);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    write_record("ok_token", 0, 0, rank);
    if (rank + 1 < size)
        MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);

    int lock = create("lock");
    flock(lock, LOCK_EX);
    write_record("ok_locked", 0, 0, rank);
    close(lock);
}

static void shared_record(void)
{
    write_record("shared_record", 0, 0, rank);
}

static void shared_at_exit(void)
{
    fprintf(fopen("shared_at_exit", "w"), "from rank %d\n", rank);
}

static void lose_at_exit(void)
{
    fill_disk();
    fputs("never flushed\n", fopen("small/at_exit", "w"));
}

static void lose_middle(void)
{
    FILE *file = fopen("small/middle", "w");

    fill_disk();
    fputs("first\n", file);
    fflush(file); /* the middle */
    make_room();
    fputs("second\n", file);
    fclose(file);
}

static void lose_parts(void)
{
    int file = create("small/parts.new");

    writev(file, (struct iovec[]){ { data, 10 }, { data, BIG } }, 2);
    close(file);
    rename("small/parts.new", "small/parts");
    truncate("small/parts", 0);
}

static void lose_placed(void)
{
    int file = create("small/placed");

    fill_disk();
    pwrite(file, data, 100, 1000);
    pwrite(file, data, 100, 1000);
    pwrite(file, data, 100, 50000);
    close(file);
    make_room();
}

static void lose_room(void)
{
    posix_fallocate(create("small/room"), 0, BIG);
}

static void lose_on_fuse(void)
{
    int synced = create("fuse/synced.late"), quota = create("fuse/over.quota");
    FILE *closed = fopen("fuse/closed.late", "w");

    write_all(quota, data, BIG);
    write_all(synced, data, BIG);
    fsync(synced); /* the late sync */
    fwrite(data, 1, BIG, closed);
    fclose(closed); /* the late close */
}

static void die_of_full_disk(void)
{
    if (write_all(create("small/fatal"), data, BIG) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

static void die_of_size_limit(void)
{
    FILE *file = fopen("small/limited", "w");

    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 8192, 8192 });
    for (int i = 0; i < BIG; i++)
        putc('x', file);
}

static void touch_mapping(off_t file_size)
{
    int file = open("small/mapped", O_RDWR | O_CREAT, 0600);

    ftruncate(file, file_size);
    memset(mmap(NULL, BIG, PROT_WRITE, MAP_SHARED, file, 0), 1, BIG);
}

static void die_in_full_mapping(void)
{
    touch_mapping(BIG);
}

static void die_past_mapping(void)
{
    touch_mapping(4096);
}

static void die_of_short_file(void)
{
    int written = create("restart");

    write(written, data, 8000);
    close(written);

    FILE *file = fopen("restart", "r");
    size_t count = fread(data, sizeof(double), 2000, file); /* the short read */
    fclose(file);
    if (count != 2000)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

static void die_after_whole_file(void)
{
    FILE *file = fopen("input", "w+");

    fputs("steps = many\n", file);
    rewind(file);
    fread(data, 1, 1000, file);
    fclose(file);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void die_while_writing(void)
{
    MPI_File parallel;

    close(create("finished"));
    fputs("only in the buffer", fopen("buffered", "w"));
    MPI_File_open(MPI_COMM_SELF, "parallel", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &parallel);
    MPI_File_write(parallel, data, 10, MPI_BYTE, MPI_STATUS_IGNORE);
    raise(SIGKILL);
}

static void hang_in_write(void)
{
    write(create("fuse/stuck.mute"), data, 10);
}

static long resident_pages(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");

    fscanf(file, "%*d %ld", &pages);
    fclose(file);
    return pages;
}

static void ok_many_files(void)
{
    long before = 0;

    for (int i = 0; i < 20000; i++) {
        char name[32];
        snprintf(name, sizeof name, "small/%d", i);
        write_record(name, 0, 0, 0);
        unlink(name);
        before = i == 1000 ? resident_pages() : before;
    }
    show(resident_pages() - before > 64);
}

/* As if the C library were another: the read of wide streams is not where it should be. */
static void disguise_stdio(void)
{
    void **slot = (void **)dlsym(RTLD_DEFAULT, "_IO_wfile_jumps") + 14;
    long page = sysconf(_SC_PAGESIZE);

    mprotect((void *)((long)slot & -page), (size_t)page, PROT_READ | PROT_WRITE);
    *slot = NULL;
}

/* Before the preload's constructor looks at stdio. */
static void disguise_if_asked(int argc, char **argv, char **variables)
{
    (void)argc, (void)argv;
    for (; *variables; variables++)
        if (strcmp(*variables, "DISGUISE_STDIO=1") == 0)
            disguise_stdio();
}
__attribute__((used,
               section(".preinit_array"))) static void (*const early)(int, char **,
                                                                      char **) = disguise_if_asked;

int main(int argc, char **argv)
{
#define BY_ONE(name)                                                                               \
    {                                                                                              \
#name, name, 0                                                                             \
    }
#define BY_ALL(name)                                                                               \
    {                                                                                              \
#name, name, 1                                                                             \
    }
    static const struct {
        const char *name;
        void (*play)(void);
        int by_all;
    } scenarios[] = {
        BY_ONE(ok_retried),
        BY_ONE(ok_rewritten),
        BY_ONE(ok_replaced),
        BY_ONE(ok_reserved_less),
        BY_ONE(ok_many_stubs),
        BY_ONE(ok_short_writes_finished),
        BY_ONE(ok_no_files),
        BY_ONE(ok_child),
        BY_ALL(ok_shared),
        BY_ONE(ok_threads_and_handlers),
        BY_ONE(ok_many_files),
        BY_ALL(shared_record),
        BY_ALL(shared_at_exit),
        BY_ONE(lose_middle),
        BY_ONE(lose_parts),
        BY_ONE(lose_placed),
        BY_ONE(lose_room),
        BY_ONE(lose_on_fuse),
        BY_ONE(lose_at_exit),
        BY_ONE(die_of_full_disk),
        BY_ONE(die_of_size_limit),
        BY_ONE(die_in_full_mapping),
        BY_ONE(die_past_mapping),
        BY_ONE(die_of_short_file),
        BY_ONE(die_after_whole_file),
        BY_ONE(die_while_writing),
        BY_ONE(hang_in_write),
    };

    for (int i = 0; i < BIG; i++)
        data[i] = (char)(i % 251);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int word = 1; word < argc; word++) {
        errno = EDOM;
        for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
            if (strcmp(argv[word], scenarios[i].name) == 0 && (rank == 0 || scenarios[i].by_all))
                scenarios[i].play();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
