/* How each launcher reads its command line, from the manuals of Open MPI 4 and 5, MPICH 4 and 5,
 * Intel MPI 2021 and Slurm 22.05 to 26.05. */
#include "launch/launcher.h"

#include <string.h>

#include "base/text.h"
#include "launch/path.h"

enum { VALUES_MAX = 2, UNKNOWN = -1 };

/* Blank-separated names, by the number of values that follow. A value that may be left out has to
 * be joined to its option, and so is not counted. */
static const char *const NAMES[][VALUES_MAX + 1] = {
    [LAUNCHER_UNKNOWN] = { "", "", "" },
    [LAUNCHER_OPEN_MPI] = {
        "allow-run-as-root bind-to-core bind-to-socket bycore bynode byslot continuous d debug "
        "debug-daemons debug-daemons-file debug-devel disable-recovery display-allocation "
        "display-comm display-comm-finalize display-devel-allocation display-devel-map "
        "display-diffable-map display-map do-not-launch do-not-resolve enable-recovery "
        "get-stack-traces index-argv-by-rank leave-session-attached merge-stderr-to-stdout "
        "nolocal nooversubscribe noprefix novm output-proctable oversubscribe pernode "
        "preload-binary q quiet report-bindings report-child-jobs-separately "
        "report-state-on-timeout s set-cwd-to-session-dir show-progress stop-in-init stop-on-exec "
        "tag-output terminate timestamp-output tv use-hwthread-cpus use-regexp v verbose xml",
        "H N am amca app app-prefix arch bind-to c cartofile cf cpu-list cpu-set cpus-per-proc "
        "cpus-per-rank debugger default-hostfile display exec-agent file forward-signals "
        "gpu-support hnp host hostfile initial-errhandler launch-agent machinefile map-by "
        "max-restarts max-vm-size memory-alloc-kinds n np npernode npersocket ompi-server output "
        "output-directory output-filename path personality ppr prefix preload-files pset rank-by "
        "rankfile report-events report-pid report-uri rf rtos runtime-options set-env "
        "spawn-timeout stdin stream-buffering timeout tmpdir tune unset-env wd wdir with-ft x "
        "xml-file xterm",
        "append-env gmca gomca gpmixmca mca omca pmixmca prepend-env prtemca",
    },
    [LAUNCHER_HYDRA] = {
        "aps check_mpi debug disable-auto-cleanup disable-hostname-propagation disable-x "
        "enable-auto-cleanup enable-hostname-propagation enable-x envall envnone gdb genvall "
        "genvnone hybrid-hosts l mps noconf nolocal pmi-port prepend-rank prepend-timestamp "
        "print-all-exitcodes print-rank-map profile prot report-bindings rr silent-abort "
        "skip-launch-node v verbose",
        "bind-to binding bootstrap bootstrap-exec bootstrap-exec-args branch-count configfile "
        "cpu-bind demux envexcl envlist errfile errfile-pattern f g gdb-args gdba genvexcl "
        "genvlist gpath gpu-subdevs-per-proc gpus-per-proc grr gtool gtoolfile gwdir host "
        "hostfile hostlist hosts hosts-group iface launcher launcher-exec localhost machine "
        "machinefile machinelist machines map-by membind memory-alloc-kinds n nameserver np "
        "order-nodes outfile outfile-pattern output-from path perhost pmi-connect ppn "
        "prepend-pattern rankmap rmk s topolib tree-width usize wdir",
        "env genv",
    },
    [LAUNCHER_SLURM] = {
        "E H I K O Q V X Z h k l s u v async bcast compress consolidate-segments contiguous "
        "disable-status exact exclusive external-launcher help hold immediate interactive "
        "kill-on-bad-exit label multi-prog nice no-allocate no-kill oom-kill-step overcommit "
        "overlap oversubscribe preserve-env propagate pty quiet quit-on-interrupt reboot "
        "resv-ports send-libs spread-job spread-segments stepmgr test-only unbuffered usage "
        "use-min-nodes verbose version wait-for-children whole x11",
        "A B C D F G J L M N S T W b c d e i m n o p q r t w x accel-bind account acctg-freq bb "
        "bbf bcast-exclude begin chdir cluster-constraint clusters comment constraint container "
        "container-id core-spec cores-per-socket cpu-bind cpu-freq cpus-per-gpu cpus-per-task "
        "deadline delay-boot dependency distribution epilog error exclude export extra "
        "extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task "
        "gres gres-flags het-group hint ignore-signals input job-name jobid licenses mail-type "
        "mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu mem-update mincpus mpi "
        "msg-timeout network nodefile nodelist nodes ntasks ntasks-per-core ntasks-per-gpu "
        "ntasks-per-node ntasks-per-socket open-mode output partition power prefer priority "
        "profile prolog qos relative reservation resources runtime segment signal slurmd-debug "
        "sockets-per-node switches task-epilog task-prolog thread-spec threads threads-per-core "
        "time time-min tmp treewidth tres-bind tres-per-task uid wait wckey",
        "",
    },
};

/* Returns how many values the option takes. With `may_be_short` the start of a name will do, and
 * `*name` is completed; a start that fits two names is the launcher's to refuse. */
static int look_up(enum launcher_kind kind, const char **name, bool may_be_short)
{
    for (int is_whole = 1; **name && is_whole >= !may_be_short; is_whole--) {
        for (int values = 0; values <= VALUES_MAX; values++) {
            const char *found = strstr(lasting_printf(" %s ", NAMES[kind][values]),
                                       lasting_printf(" %s%s", *name, is_whole ? " " : ""));
            if (found && !strchr(*name, ' ')) {
                *name = lasting_printf("%.*s", (int)strcspn(found + 1, " "), found + 1);
                return values;
            }
        }
    }
    return UNKNOWN;
}

/* srun takes "-lq test" and "-qtest". Returns the length of the letters that are options. */
static size_t read_letters(const char *word, const char **name, int *values)
{
    size_t length = 1;
    do {
        *name = lasting_printf("%.1s", word + length++);
        *values = look_up(LAUNCHER_SLURM, name, false);
    } while (*values == 0 && word[length] && !strchr("IKk", **name)); /* these may take the rest */
    return length;
}

bool launcher_read_option(const struct words *command, enum launcher_kind kind, size_t *at,
                          struct launcher_option *option)
{
    const char *word = command->items[*at];
    if (!word || word[0] != '-' || !word[1])
        return false;
    if (strcmp(word, "--") == 0) {
        ++*at;
        return false;
    }
    int values;
    size_t joined_at;
    if (kind == LAUNCHER_SLURM && word[1] != '-') {
        size_t length = read_letters(word, &option->name, &values);
        joined_at = word[length] ? length : 0;
    } else {
        size_t dashes = word[1] == '-' ? 2 : 1, length = strcspn(word, "=");
        option->name = lasting_printf("%.*s", (int)(length - dashes), word + dashes);
        values = look_up(kind, &option->name, kind == LAUNCHER_SLURM);
        joined_at = word[length] ? length + 1 : 0;
    }
    option->value = &command->items[*at + !joined_at];
    option->offset = joined_at;

    /* A plugin's option, or a newer one than ours, has a value unless a program follows it. */
    const char *first = *option->value ? *option->value + joined_at : NULL;
    if (values == UNKNOWN)
        values = first && !strchr("-:", first[0]) && !path_of_program(first);
    if (kind == LAUNCHER_HYDRA && values == 2 && first && strchr(first, '='))
        values = 1;
    *at += (size_t)(values && joined_at ? values : values + 1);
    if (*at <= command->count)
        return true;
    *at = command->count;
    return false;
}

size_t launcher_options_end(const struct words *command, enum launcher_kind kind, size_t from)
{
    for (struct launcher_option option; launcher_read_option(command, kind, &from, &option);)
        continue;
    return from;
}

size_t launcher_next_part(const struct words *command, size_t from)
{
    for (size_t at = from; at < command->count; at++)
        if (strcmp(command->items[at], ":") == 0)
            return at + 1;
    return 0;
}
