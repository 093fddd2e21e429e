#include "stack/peek.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Raw system calls, because libc's are cancellation points. */
static long read_through_proc(uint64_t address, void *buffer, size_t size)
{
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return -1;
    long done = syscall(SYS_pread64, file, buffer, size, address);
    syscall(SYS_close, file);
    return done;
}

bool peek(uint64_t address, void *buffer, size_t size)
{
    struct iovec to = { buffer, size };
    struct iovec from = { (void *)(uintptr_t)address, size };

    /* By thread id, since the first thread may have ended. */
    long done = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &to, 1L, &from, 1L, 0L);
    /* Some containers forbid that call. */
    if (done < 0 && (errno == EPERM || errno == ENOSYS))
        done = read_through_proc(address, buffer, size);
    return done == (long)size;
}

static const unsigned char *block_at(struct peek_cache *cache, uint64_t start)
{
    size_t slot = start / PEEK_BLOCK % PEEK_BLOCKS;

    if (start == 0)
        return NULL;
    if (cache->addresses[slot] != start)
        cache->addresses[slot] = peek(start, cache->blocks[slot], PEEK_BLOCK) ? start : 0;
    return cache->addresses[slot] ? cache->blocks[slot] : NULL;
}

bool peek_cached(struct peek_cache *cache, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % PEEK_BLOCK;
        size_t part = PEEK_BLOCK - offset < size - done ? PEEK_BLOCK - offset : size - done;
        const unsigned char *block = block_at(cache, address + done - offset);

        if (!block)
            return false;
        memcpy((char *)buffer + done, block + offset, part);
        done += part;
    }
    return true;
}

uint64_t peek_word(uint64_t address)
{
    uint64_t word;

    return peek(address, &word, sizeof word) ? word : 0;
}

void peek_string(uint64_t address, char *buffer, size_t size)
{
    size_t done = 0;

    /* A block at a time, so as not to run into the next page. */
    while (done < size - 1) {
        size_t part = PEEK_BLOCK - (address + done) % PEEK_BLOCK;

        if (part > size - 1 - done)
            part = size - 1 - done;
        if (!peek(address + done, buffer + done, part))
            break;
        if (memchr(buffer + done, '\0', part))
            return;
        done += part;
    }
    buffer[done] = '\0';
}
