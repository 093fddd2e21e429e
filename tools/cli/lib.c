#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "launch/launcher.h"
#include "launch/path.h"

enum { PREFIX_BYTES_MAX = 1024 }; /* as in lib/static/generate.awk */

/* Escaped as pkg-config does, for make and eval. */
static void print_file(const char *prefix, const char *file)
{
    for (const char *at = prefix; *at; at++)
        printf(strchr(" \t\n\"#$&'()*;<>?[\\]`{|}~", *at) ? "\\%c" : "%c", *at);
    printf("/lib/mpiwhy/%s", file);
}

static void print_for_linker(const char *option, const char *prefix, const char *file)
{
    printf(strchr(prefix, ',') ? " --for-linker=%s" : " -Wl,%s", option);
    print_file(prefix, file);
}

/* The program must find the keeper, and numbers are all that a linker's flags can put into it. */
static void print_prefix(const char *prefix)
{
    size_t length = strlen(prefix);
    for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, prefix + at, length - at < sizeof word ? length - at : sizeof word);
        printf("%s,--defsym=mpiwhy_%zu=0x%" PRIx64, at ? "" : "-Wl", at / sizeof word, word);
    }
}

static int print_link_flags(void)
{
    const char *object = path_installed("lib/mpiwhy/static.o");
    if (!object)
        return EXIT_USAGE;
    const char *prefix = path_directory(path_directory(path_directory(object)));
    if (strlen(prefix) > PREFIX_BYTES_MAX) {
        say("%s is longer than %d bytes: move mpiwhy", prefix, PREFIX_BYTES_MAX);
        return EXIT_USAGE;
    }
    print_prefix(prefix);
    print_for_linker("--dynamic-list=", prefix, "static.list");
    print_for_linker("--script=", prefix, "static.ld");
    /* After the script, which would else take names before their archives have been searched. */
    putchar(' ');
    print_file(prefix, "static.o");
    print_for_linker("@", prefix, "static.flags");
    return puts("") >= 0 ? EXIT_SUCCESS : EXIT_USAGE;
}

static int lib(const struct flags *flags)
{
    if (flags->options.static_link)
        return print_link_flags();
    const char *library = path_installed(PRELOAD_FILE);
    return library && puts(library) >= 0 ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command lib_command = {
    "lib",
    "print the library to preload, or the flags to link with",
    "Usage: mpiwhy lib [--static]\nPrints the path of the library to preload.\n",
    "Examples: mpirun -x LD_PRELOAD=$(mpiwhy lib) ./solver\n"
    "          mpicc -static -o solver *.o $(mpiwhy lib --static)\n",
    FOR_LIB,
    .run = lib,
};
