#include "options/off.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/ascii.h"
#include "options/options.h"

/* Mapped, since the caller may be a thread with a small stack. */
struct room {
    struct options options;
    char program[PATH_MAX], words[PATH_MAX];
};

/* The colons of "[[:digit:]]" end no pattern. */
static size_t pattern_length(const char *text)
{
    size_t at = 0;
    for (int depth = 0; text[at] && (depth > 0 || !strchr(":,", text[at])); at++)
        depth += (text[at] == '[' && strchr(text + at, ']')) - (text[at] == ']' && depth > 0);
    return at;
}

bool off_excludes(const char *patterns, const char *program)
{
    for (const char *at = patterns; program && *(at += strspn(at, ":, \t"));) {
        option_line pattern;
        size_t length = pattern_length(at);
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, at);
        for (size_t end = strlen(pattern); strchr(" \t", pattern[end - 1]);)
            pattern[--end] = '\0';
        if (fnmatch(pattern, strchr(pattern, '/') ? program : text_basename(program), 0) == 0)
            return true;
        at += length;
    }
    return false;
}

/* What Python or R was asked to run, or NULL. */
static const char *find_script(struct room *room)
{
    const char *name = text_basename(room->program);
    bool is_r = strcmp(name, "R") == 0;
    if (!is_r && fnmatch("python*", name, 0) != 0)
        return NULL;
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    ssize_t length = read(file, room->words, sizeof room->words - 1);
    close(file);
    for (const char *word = room->words; (word += strlen(word) + 1) < room->words + length;) {
        if (is_r && text_starts_with(word, "--file="))
            return strchr(word, '=') + 1;
        if (!is_r && word[0] != '-' && strncmp(word, "mpi4py", sizeof "mpi4py") != 0)
            return word;
    }
    return NULL;
}

/* By the name that it was started with, and by the file that links lead to. */
static bool is_excluded(struct room *room)
{
    const char *patterns = room->options.exclude;
    return *patterns &&
           (off_excludes(patterns, program_invocation_name) ||
            off_excludes(patterns, (const char *)getauxval(AT_EXECFN)) ||
            (readlink("/proc/self/exe", room->program, sizeof room->program - 1) > 0 &&
             (off_excludes(patterns, room->program) || off_excludes(patterns, find_script(room)))));
}

bool off_for_this_process(void)
{
    int saved_errno = errno;
    /* A set-user-id program must not read or write where its caller's variables say. */
    bool is_off =
        getauxval(AT_SECURE) || (&mpiwhy_linked_in && mpiwhy_linked_in != off_for_this_process);
    struct room *room = is_off ? MAP_FAILED
                               : mmap(NULL, sizeof *room, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room != MAP_FAILED) {
        options_from_environment(&room->options, NULL, NULL);
        is_off = room->options.disable || is_excluded(room);
        munmap(room, sizeof *room);
    }
    errno = saved_errno;
    return is_off;
}
