/* mpiwhy-monitor gives a job its verdict when nobody has asked with `mpiwhy run`. A keeper starts
 * it while the job seems stuck or as it fails, and a scheduler's epilog once it is over. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "monitor/tasks.h"
#include "site/site_causes.h"

int main(int argc, char **argv)
{
    static struct order order;

    /* epilog JOB START-TIME REASON WORKING-DIRECTORY OUTPUT, as Slurm gives them */
    if (argc == 7 && strcmp(argv[1], "epilog") == 0) {
        struct batch_job batch = { argv[2], strtol(argv[3], NULL, 10),
                                   strcmp(argv[4], "TimeLimit") == 0, argv[6] };
        return chdir(argv[5]) == 0 || chdir("/") == 0 ? task_epilog(&batch) : 1;
    }
    if (argc == 1 && recv(STDIN_FILENO, &order, sizeof order, MSG_WAITALL) == sizeof order) {
        site_causes_add(order.config);
        return task_from_keeper(&order);
    }
    fputs("mpiwhy-monitor is started by a job's keeper or epilog; see mpiwhy(7)\n", stderr);
    return 2;
}
