#include "host/facts.h"

#include "format/fs_type.h"
#include "format/libraries.h"
#include "host/usage.h"
#include "host/variables.h"
#include "options/launch.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "runtime/r_session.h"
#include "stack/objects.h"
#include "stack/stack.h"
#include "system/keep_errno.h"
#include "system/kernel_file.h"

#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { VALUE_MAX = 200 };

static const char SHM_FOLDER[] = "/dev/shm";

static const char *container_kind(void)
{
    static const char *const signs[][2] = {
        { "/.singularity.d", "Apptainer" },
        { "/run/.containerenv", "Podman" },
        { "/.dockerenv", "Docker" },
    };
    for (size_t i = 0; i < LENGTH(signs); i++)
        if (access(signs[i][0], F_OK) == 0)
            return signs[i][1];
    return getenv("KUBERNETES_SERVICE_HOST") ? "Kubernetes" : NULL;
}

/* As a container's filter of system calls does. */
static bool cross_memory_is_refused(void)
{
    return syscall(SYS_process_vm_readv, getpid(), NULL, 0, NULL, 0, 0) < 0;
}

static void log_host(void)
{
    struct event event;
    struct utsname names;
    struct sysinfo system;
    struct statfs shm;
    int64_t ptrace_scope = kernel_file_number("/proc/sys/kernel/yama", "ptrace_scope");

    event_begin(&event, EVENT_host);
    if (uname(&names) == 0) {
        event_add_text(&event, FIELD_kernel, names.release);
        event_add_text(&event, FIELD_machine, names.machine);
    }
    event_add_int(&event, FIELD_cpus, get_nprocs());
    if (sysinfo(&system) == 0)
        event_add_int(&event, FIELD_memory, (int64_t)system.totalram * system.mem_unit);
    if (statfs(SHM_FOLDER, &shm) == 0)
        event_add_int(&event, FIELD_shm, (int64_t)shm.f_blocks * shm.f_bsize);
    if (ptrace_scope > 0)
        event_add_int(&event, FIELD_ptrace_scope, ptrace_scope);
    if (prctl(PR_GET_SECCOMP) > 0)
        event_add_int(&event, FIELD_seccomp, 1);
    if (cross_memory_is_refused())
        event_add_text(&event, FIELD_cross_memory, "no");
    event_add_text(&event, FIELD_container, container_kind());
    event_add_text(&event, FIELD_image,
                   getenv("SINGULARITY_CONTAINER")); /* Apptainer sets it too */
    log_append(&event);
}

static void log_limits(void)
{
    static const struct {
        enum field key;
        int resource;
    } limits[] = {
        { FIELD_stack, RLIMIT_STACK },     { FIELD_memory, RLIMIT_AS },
        { FIELD_locked, RLIMIT_MEMLOCK },  { FIELD_files, RLIMIT_NOFILE },
        { FIELD_file_size, RLIMIT_FSIZE }, { FIELD_cpu_seconds, RLIMIT_CPU },
        { FIELD_processes, RLIMIT_NPROC },
    };
    struct event event;

    event_begin(&event, EVENT_limits);
    for (size_t i = 0; i < LENGTH(limits); i++) {
        struct rlimit limit;
        if (getrlimit(limits[i].resource, &limit) != 0)
            continue;
        if (limit.rlim_cur == RLIM_INFINITY)
            event_add_text(&event, limits[i].key, "unlimited");
        else
            event_add_int(&event, limits[i].key, (int64_t)limit.rlim_cur);
    }
    log_append(&event);
}

static void log_ancestor(void)
{
    struct event event;

    event_begin(&event, EVENT_child_of);
    event_add_int(&event, FIELD_pid, store_identity()->child_of);
    if (store_identity()->child_of)
        log_append(&event);
}

static void log_batch_job(void)
{
    for (const struct batch_system *system = batch_systems(); system->name; system++) {
        const char *id = getenv(system->id);
        if (!id || !getenv(system->sign))
            continue;
        struct event event;
        event_begin(&event, EVENT_batch);
        event_add_text(&event, FIELD_system, system->name);
        event_add_text_n(&event, FIELD_id, id, VALUE_MAX);
        log_append(&event);
        return;
    }
}

static void log_variables(void)
{
    struct event event;

    variables_describe((const char *const *)environ, &event);
    if (event.field_count > 0)
        log_append(&event);
}

static int log_if_mpi_library(struct dl_phdr_info *object, size_t size, void *unused)
{
    struct event event;
    (void)size;
    (void)unused;

    if (library_role(object->dlpi_name) & LIBRARIES_WITH_MPI) {
        event_begin(&event, EVENT_mpi_library);
        objects_describe(&event, (uintptr_t)object->dlpi_phdr);
        log_append(&event);
    }
    return 0;
}

void facts_log_start(void)
{
    KEEP_ERRNO;
    struct event program;

    stack_init();
    event_begin(&program, EVENT_program);
    objects_describe(&program, getauxval(AT_ENTRY));
    log_append(&program);
    log_host();
    log_limits();
    room_log_if_short();
    log_ancestor();
    log_batch_job();
    log_variables();
    network_log_interfaces();
    network_log_infiniband(false);
    /* Now, because a process with two of them seldom gets through MPI_Init. */
    dl_iterate_phdr(log_if_mpi_library, NULL);
    r_session_log_profile();
}

static void log_binding(void)
{
    cpu_set_t allowed;
    char list[VALUE_MAX] = "";
    size_t length = 0;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    for (int first = 0; first < CPU_SETSIZE && length < sizeof list; first++) {
        if (!CPU_ISSET(first, &allowed))
            continue;
        int last = first;
        while (last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, &allowed))
            last++;
        length += snprintf(list + length, sizeof list - length, last > first ? ",%d-%d" : ",%d",
                           first, last);
        first = last;
    }
    struct event event;
    event_begin(&event, EVENT_binding);
    event_add_text(&event, FIELD_cpus, list + 1);
    struct stat tasks; /* which has a link for each thread, and two of its own */
    if (stat("/proc/self/task", &tasks) == 0)
        event_add_int(&event, FIELD_threads, (int64_t)tasks.st_nlink - 2);
    log_append(&event);
}

void facts_log_mpi(const char *version, const char *path)
{
    KEEP_ERRNO;
    struct event event;

    char release[VALUE_MAX];
    snprintf(release, sizeof release, "%.*s", (int)strcspn(version, ",\n"), version);
    for (char *tab; (tab = strchr(release, '\t'));)
        *tab = ' ';
    event_begin(&event, EVENT_mpi);
    event_add_text(&event, FIELD_version, release);
    event_add_text(&event, FIELD_path, path);
    log_append(&event);
    log_binding();
    usage_start();

    event_begin(&event, EVENT_log_storage);
    event_add_text(&event, FIELD_file_system, fs_type_name(store_file_system()));
    event_add_hex(&event, FIELD_type, (uint32_t)store_file_system());
    event_add_text(&event, FIELD_state, store_is_mapped() ? "mapped" : "buffered");
    log_append(&event);
}

void facts_log_network(void)
{
    KEEP_ERRNO;
    network_log_sockets();
    network_log_ports();
    network_log_infiniband(true);
}
