#include <stdio.h>
#include <string.h>

#include "doctor/doctor.h"
#include "launch/path.h"
#include "launch/processes.h"

enum { COMPILE_SECONDS = 120 };

static const struct language {
    const char *name, *variable, *wrapper, *file, *source;
} LANGUAGES[DOCTOR_LANGUAGES] = {
    [DOCTOR_C] = { "C", "MPICC", "mpicc", "probe.c", NULL },
    [DOCTOR_CXX] = { "C++", "MPICXX", "mpicxx", "trivial.cpp",
                     "#include <mpi.h>\n"
                     "int main() { MPI_Init(0, 0); return MPI_Finalize(); }\n" },
    [DOCTOR_FORTRAN] = { "Fortran", "MPIFC", "mpif90", "trivial.f90",
                         "program trivial\ninclude 'mpif.h'\ninteger :: error\n"
                         "call MPI_Init(error)\ncall MPI_Finalize(error)\nend program\n" },
};

const char *doctor_wrapper(enum doctor_language language)
{
    return variable_or(LANGUAGES[language].variable, LANGUAGES[language].wrapper);
}

static const char *write_source(const struct doctor *doctor, const struct language *language)
{
    if (!language->source)
        return path_installed("share/mpiwhy/probe.c");
    char *path = lasting_printf("%s/%s", doctor->scratch, language->file);
    FILE *stream = fopen(path, "wxe");
    if (stream) {
        fputs(language->source, stream);
        fclose(stream);
    }
    return path;
}

/* The NAME of a -lNAME that GNU ld, gold, lld or mold could not find. */
static const char *missing_link_name(const char *output)
{
    static const char *const phrases[] = { "cannot find -l", "unable to find library -l",
                                           "library not found: " };
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        const char *at = strstr(output, phrases[i]);
        if (at) {
            at += strlen(phrases[i]);
            return lasting_printf("%.*s", (int)strcspn(at, ": \n"), at);
        }
    }
    return NULL;
}

/* From "warning: FILE, needed by OTHER, not found". */
static const char *missing_dependency(const char *output)
{
    const char *end = strstr(output, ", needed by ");
    if (!end || !strstr(end, "not found"))
        return NULL;
    const char *start = end;
    while (start > output && start[-1] != ' ')
        start--;
    return lasting_printf("%.*s", (int)(end - start), start);
}

static void advise_on_link_name(struct finding *finding, const char *name)
{
    const char *linkable = path_of_library(lasting_printf("lib%s.{so,a}", name));
    const char *runtime = path_of_library(lasting_printf("lib%s.so.*", name));
    if (linkable) {
        finding_evidence(finding, "it is at %s, where the linker does not look", linkable);
        finding_hint(finding, "link with `-L%s`, or add that directory to LIBRARY_PATH.",
                     path_directory(linkable));
    } else if (runtime) {
        finding_evidence(finding, "%s is here, but the linker wants lib%s.so", runtime, name);
        finding_hint(finding,
                     "install the library's development package (on Debian, probably lib%s-dev). "
                     "Without root: `mkdir -p ~/lib` and `ln -s %s ~/lib/lib%s.so` and "
                     "`export LIBRARY_PATH=~/lib`.",
                     name, runtime, name);
    } else {
        finding_evidence(finding, "no lib%s is in the search paths or the usual places", name);
        finding_hint(finding,
                     "this MPI was built on a host that had it. Load its module, or install its "
                     "development package (on Debian, probably lib%s-dev).",
                     name);
    }
}

static void advise_on_dependency(struct finding *finding, const char *file)
{
    const char *found = path_of_library(file);
    if (found) {
        finding_evidence(finding, "it is at %s, where the linker does not look", found);
        finding_hint(finding, "add %s to LD_LIBRARY_PATH.", path_directory(found));
    } else {
        finding_hint(finding, "load the module or install the package that has %s.", file);
    }
}

static void explain_failure(struct doctor *doctor, const char *wrapper, const char *output)
{
    struct finding *finding = doctor_add(doctor, SEVERITY_ERROR);
    const char *name = missing_link_name(output);
    const char *dependency = missing_dependency(output);
    doctor_quote(finding, output);
    if (name) {
        finding_summary(finding, "%s cannot link: it asks for -l%s, which is not found", wrapper,
                        name);
        advise_on_link_name(finding, name);
    } else if (dependency) {
        finding_summary(finding, "%s cannot link: its MPI needs %s, which is not found", wrapper,
                        dependency);
        advise_on_dependency(finding, dependency);
    } else {
        finding_summary(finding, "%s cannot build a trivial MPI program", wrapper);
        finding_hint(finding, "`%s -show` prints the compiler and the flags that it uses.",
                     wrapper);
    }
}

const char *doctor_build(struct doctor *doctor, enum doctor_language language, const char *wrapper)
{
    const char *file = LANGUAGES[language].file;
    const char *binary = lasting_printf("%s/%s", doctor->scratch,
                                        language == DOCTOR_C ? "probe" : strchr(file, '.') + 1);
    const char *source = write_source(doctor, &LANGUAGES[language]);
    struct words command = words_split(wrapper, " \t");
    const char *const rest[] = { "-g", source ? source : file, "-o", binary };
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        words_add(&command, rest[i]);

    struct captured compiler = capture((const char *const *)command.items, COMPILE_SECONDS);
    bool built = compiler.succeeded;
    doctor_print(built ? "ok" : "FAIL", "%s links a %s program", wrapper, LANGUAGES[language].name);
    if (!built)
        explain_failure(doctor, wrapper, compiler.output);
    return built ? binary : NULL;
}
