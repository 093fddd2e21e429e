#include "launch/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "launch/capture.h"
#include "launch/libraries.h"
#include "launch/path.h"
#include "load/file.h"

enum { LDD_SECONDS = 30 };

struct elf_facts {
    bool is_elf, has_loader, privileged, defines_init, imports_init;
    const char *family;
    int machine, word_class;
};

bool is_mpi_library(const char *path)
{
    static const char *const names[] = { "libmpi.so",    "libmpich.so",    "libmpi_abi.so",
                                         "libmpi_gnu_",  "libmpi_cray.so", "libmpi_intel.so",
                                         "libmpi_ibm.so" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(text_basename(path), names[i]))
            return true;
    return false;
}

static void read_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
                         struct elf_facts *facts)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (!name || !strcasestr(name, "mpi_init") || strcasestr(name, "initialized"))
            continue;
        if (symbol.st_shndx == SHN_UNDEF)
            facts->imports_init = true;
        /* A profiling tool that is linked in defines MPI_Init, but not this. */
        else if (strcmp(name, "PMPI_Init") == 0)
            facts->defines_init = true;
    }
}

/* By text that an MPI's own code holds, and that stripping leaves. */
static const char *family_by_text(Elf *elf)
{
    static const char *const marks[][2] = { { "mpi_init:startup", "openmpi" },
                                            { "MPIR_CVAR_", "mpich" } };
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    for (size_t i = 0; bytes && i < COUNT_OF(marks); i++)
        if (memmem(bytes, size, marks[i][0], strlen(marks[i][0])))
            return marks[i][1];
    return NULL;
}

static void read_elf(Elf *elf, struct elf_facts *facts)
{
    GElf_Ehdr header;
    facts->is_elf = gelf_getehdr(elf, &header) != NULL;
    if (!facts->is_elf)
        return;
    facts->machine = header.e_machine;
    facts->word_class = header.e_ident[EI_CLASS];
    facts->family = family_by_text(elf);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        facts->has_loader |= segment.p_type == PT_INTERP;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr table;
        if (gelf_getshdr(section, &table) &&
            (table.sh_type == SHT_SYMTAB || table.sh_type == SHT_DYNSYM))
            read_symbols(elf, section, &table, facts);
    }
}

static struct elf_facts facts_of(const char *path)
{
    struct elf_facts facts = { 0 };
    struct stat status;
    int file = file_open(path, &status);
    if (file < 0)
        return facts;
    facts.privileged = ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
                       ((status.st_mode & S_ISGID) && status.st_gid != getgid());
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    read_elf(elf, &facts);
    elf_end(elf);
    close(file);
    return facts;
}

const char *mpi_library_family(const char *path)
{
    return text_starts_with(text_basename(path), "libmpi_abi") ? NULL : facts_of(path).family;
}

/* ldd prints "\tNAME => PATH (ADDRESS)" or "\tNAME => not found". */
static void read_libraries(struct program *program)
{
    struct strbuf output = { 0 };
    capture((const char *[]){ "ldd", program->path, NULL }, LDD_SECONDS, &output);
    char *rest = output.text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *arrow = strstr(line, " => ");
        if (!arrow)
            continue;
        *arrow = '\0';
        char *path = arrow + strlen(" => ");
        char *address = strstr(path, " (0x");
        if (address)
            *address = '\0';
        if (address && is_mpi_library(path))
            words_add(&program->mpi_libraries, path);
        else if (strcmp(path, "not found") == 0 && !program->missing_library)
            program->missing_library = xstrdup(line + strspn(line, "\t "));
    }
    strbuf_free(&output);
}

static enum program_kind classify(struct program *program)
{
    struct elf_facts facts = facts_of(program->path);
    struct elf_facts own = facts_of("/proc/self/exe");
    if (!facts.is_elf)
        return PROGRAM_SCRIPT;
    if (facts.machine != own.machine || facts.word_class != own.word_class)
        return PROGRAM_FOREIGN;
    if (!facts.has_loader)
        return PROGRAM_STATIC;
    if (facts.privileged)
        return PROGRAM_PRIVILEGED;
    read_libraries(program);
    program->calls_init = facts.imports_init;
    if (program->missing_library)
        return PROGRAM_MISSING_LIBRARY;
    if (facts.defines_init || (facts.family && program->mpi_libraries.count == 0))
        return PROGRAM_STATIC_MPI;
    return program->mpi_libraries.count > 0 ? PROGRAM_LINKS_MPI : PROGRAM_NO_MPI;
}

struct program program_inspect(const char *name)
{
    struct program program = { .path = path_of_program(name) };
    program.kind = program.path ? classify(&program) : PROGRAM_NOT_FOUND;
    return program;
}

void program_free(struct program *program)
{
    free(program->path);
    free(program->missing_library);
    words_free(&program->mpi_libraries);
}

static struct obstacle missing_library(const struct program *program, const char *name)
{
    const char *library = program->missing_library;
    char *found = library_locate(library);
    struct obstacle obstacle = {
        xasprintf("%s needs the shared library %s, which the loader cannot find", name, library),
        found ? xasprintf("it is at %s: add that directory to LD_LIBRARY_PATH", found)
              : xasprintf("load the module or install the package that has %s", library),
    };
    free(found);
    return obstacle;
}

static struct obstacle obstacle_of(const char *name, const char *fault, const char *remedy)
{
    return (struct obstacle){ xasprintf("%s %s", name, fault), xstrdup(remedy) };
}

struct obstacle program_obstacle(const struct program *program, const char *name)
{
    switch (program->kind) {
    case PROGRAM_NOT_FOUND:
        return obstacle_of(name, "was not found, or is not executable",
                           "check its path and its mode");
    case PROGRAM_FOREIGN:
        return obstacle_of(name, "is built for another processor or word size than mpiwhy",
                           "build mpiwhy on a host where the program runs");
    case PROGRAM_STATIC:
        return obstacle_of(name, "is linked statically, so nothing can be preloaded into it",
                           "link it without -static, against a shared MPI library");
    case PROGRAM_PRIVILEGED:
        return obstacle_of(name, "is set-user-id or set-group-id, so LD_PRELOAD is ignored",
                           "run a copy without those mode bits");
    case PROGRAM_STATIC_MPI:
        return obstacle_of(name, "has MPI linked in statically, so its calls cannot be caught",
                           "link it against a shared MPI library");
    case PROGRAM_MISSING_LIBRARY:
        return missing_library(program, name);
    default:
        return (struct obstacle){ 0 };
    }
}

void obstacle_free(struct obstacle *obstacle)
{
    free(obstacle->reason);
    free(obstacle->remedy);
}
