#include "keeper/oom_kills.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

long oom_kills_now(void)
{
    static const char KEY[] = "oom_kill ";
    FILE *table = fopen("/proc/vmstat", "re");
    long count = 0;

    for (char line[128]; table && fgets(line, sizeof line, table);)
        if (strncmp(line, KEY, sizeof KEY - 1) == 0)
            count = strtol(line + sizeof KEY - 1, NULL, 10);
    if (table)
        fclose(table);
    return count;
}

long oom_kills_earlier(void)
{
    static long earlier, latest;
    static double read_at;

    if (read_at == 0 || clock_seconds() - read_at >= 1) {
        long now = oom_kills_now();
        earlier = read_at == 0 ? now : latest;
        latest = now;
        read_at = clock_seconds();
    }
    return earlier;
}
