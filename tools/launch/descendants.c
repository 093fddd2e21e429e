#include "launch/descendants.h"

#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct process {
    pid_t pid, parent;
};

typedef ARRAY(struct process) process_list;

static bool read_process(const char *name, struct process *process)
{
    char path[sizeof "/proc//stat" + sizeof((struct dirent *)0)->d_name];
    snprintf(path, sizeof path, "/proc/%s/stat", name);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return false;
    char text[512];
    text[fread(text, 1, sizeof text - 1, stream)] = '\0';
    fclose(stream);

    /* "PID (NAME) STATE PARENT", where the name may hold anything. */
    const char *name_end = strrchr(text, ')');
    if (!name_end || strlen(name_end) < strlen(") S 1") || name_end[2] == 'Z')
        return false;
    process->pid = (pid_t)strtol(text, NULL, 10);
    process->parent = (pid_t)strtol(name_end + 3, NULL, 10);
    return true;
}

static process_list list_processes(void)
{
    process_list all = { 0 };
    DIR *directory = opendir("/proc");
    if (!directory)
        return all;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct process process;
        if (strchr("123456789", entry->d_name[0]) && read_process(entry->d_name, &process))
            ARRAY_PUSH(&all, process);
    }
    closedir(directory);
    return all;
}

static void take_children(process_list *all, pid_t parent, pid_t spared, pid_list *found)
{
    for (size_t i = 0; i < all->count;) {
        if (all->items[i].parent == parent && all->items[i].pid != spared) {
            ARRAY_PUSH(found, all->items[i].pid);
            all->items[i] = all->items[--all->count];
        } else {
            i++;
        }
    }
}

pid_list descendants_of(pid_t ancestor, pid_t spared)
{
    process_list all = list_processes();
    pid_list found = { 0 };
    take_children(&all, ancestor, spared, &found);
    for (size_t i = 0; i < found.count; i++)
        take_children(&all, found.items[i], spared, &found);
    ARRAY_FREE(&all);
    return found;
}
