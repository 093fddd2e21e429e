/* refuse memory|locks COMMAND...: runs the command where the kernel refuses cross-memory attach, as
 * in a container, or file locks, as on a file system without them. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define IF_IS(value, then, otherwise) BPF_JUMP(BPF_JMP | BPF_JEQ, value, then, otherwise)
#define REFUSE(error) BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | (error))
#define ALLOW BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

static struct sock_filter memory[] = { LOAD(nr), IF_IS(SYS_process_vm_readv, 1, 0),
                                       IF_IS(SYS_process_vm_writev, 0, 1), REFUSE(EPERM), ALLOW };
static struct sock_filter locks[] = { LOAD(nr),
                                      IF_IS(SYS_flock, 4, 0),
                                      IF_IS(SYS_fcntl, 0, 4),
                                      LOAD(args[1]),
                                      IF_IS(F_SETLKW, 1, 0),
                                      IF_IS(F_SETLK, 0, 1),
                                      REFUSE(ENOLCK),
                                      ALLOW };

int main(int argc, char **argv)
{
    struct sock_fprog filter = { sizeof memory / sizeof *memory, memory };
    if (argc > 2 && strcmp(argv[1], "locks") == 0)
        filter = (struct sock_fprog){ sizeof locks / sizeof *locks, locks };
    if (argc > 2 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        execvp(argv[2], argv + 2);
    return 127;
}
