/* Looks for functions that an old C library lacks, as run-times do, and uses those it finds. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

static void *rest(void *argument)
{
    return argument;
}

int main(void)
{
    assert(!dlerror());
    long (*write_parts)(int, struct iovec *, int, off_t, int) = dlsym(RTLD_DEFAULT, "pwritev2");
    long (*copy)(int, off_t *, int, off_t *, size_t, int) = dlsym(RTLD_DEFAULT, "copy_file_range");
    int (*move)(int, const char *, int, const char *, int) = dlsym(RTLD_DEFAULT, "renameat2");
    int (*create)(pthread_t *, void *, void *) = dlsym(RTLD_DEFAULT, "thrd_create");
    int file = open("/tmp/mpiwhy-old-libc", O_RDWR | O_CREAT | O_TRUNC, 0600);
    char text[8] = "";
    pthread_t thread;

    assert(!write_parts || write_parts(file, &(struct iovec){ "abc", 3 }, 1, 0, 0) == 3);
    assert(!copy || copy(file, &(off_t){ 0 }, file, &(off_t){ 3 }, 3, 0) == 3);
    assert(!copy || (read(file, text, sizeof text) == 6 && text[5] == 'c'));
    assert(!move || move(AT_FDCWD, "/no/such", AT_FDCWD, "/no/other", 0) == -1);
    assert(!create || create(&thread, rest, NULL) != 0);
    assert(pthread_create(&thread, NULL, rest, NULL) == 0 && pthread_join(thread, NULL) == 0);
    unlink("/tmp/mpiwhy-old-libc");
    printf("glibc %s, %s: all is well\n", gnu_get_libc_version(), copy ? "preloaded" : "bare");
    return 0;
}
