#include "launch/program.h"

#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "format/libraries.h"
#include "launch/path.h"
#include "launch/processes.h"

enum { LDD_SECONDS = 30 };

/* lib/static/generate.awk makes it, and stripping leaves it. */
static const char RECORDER_SECTION[] = ".data.mpiwhy";
static const char RELINK[] = "link it again, with $(mpiwhy lib --static) before the MPI libraries";

struct elf_facts {
    bool is_elf, has_loader, privileged, defines_init, imports_init, has_recorder;
    const char *family;
    int machine, word_class;
};

static void read_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
                         struct elf_facts *facts)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (!name || !(strcasestr(name, "mpi_init") || strcasestr(name, "mpi_session_init")) ||
            strcasestr(name, "initialized"))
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
        if (!gelf_getshdr(section, &table))
            continue;
        const char *name = elf_strptr(elf, header.e_shstrndx, table.sh_name);
        facts->has_recorder |= name && strcmp(name, RECORDER_SECTION) == 0;
        if (table.sh_type == SHT_SYMTAB || table.sh_type == SHT_DYNSYM)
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
    return library_role(path) == LIBRARY_MPI_ABI ? "abi" : facts_of(path).family;
}

/* Returns the first library that is missing, or NULL.
 * ldd prints "\tNAME => PATH (ADDRESS)" or "\tNAME => not found". */
static const char *read_libraries(const char *file, struct words *mpi_libraries)
{
    const char *missing = NULL;
    char *rest = capture((const char *[]){ "ldd", file, NULL }, LDD_SECONDS).output;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *arrow = strstr(line, " => ");
        if (!arrow)
            continue;
        *arrow = '\0';
        char *path = arrow + strlen(" => ");
        char *address = strstr(path, " (0x");
        if (address)
            *address = '\0';
        if (address && library_role(path) & LIBRARIES_WITH_MPI)
            words_add(mpi_libraries, path);
        else if (strcmp(path, "not found") == 0 && !missing)
            missing = line + strspn(line, "\t ");
    }
    return missing;
}

static struct program unrecordable(const char *obstacle, const char *remedy)
{
    return (struct program){ PROGRAM_UNRECORDABLE, .obstacle = obstacle, .remedy = remedy };
}

static struct program lacking(const char *library)
{
    const char *found = path_of_library(library);
    return unrecordable(
        lasting_printf("needs the shared library %s, which the loader cannot find", library),
        found ? lasting_printf("it is at %s: add that directory to LD_LIBRARY_PATH", found)
              : lasting_printf("load the module or install the package that has %s", library));
}

struct program program_inspect(const char *name)
{
    const char *path = path_of_program(name);
    if (!path)
        return (struct program){ PROGRAM_NOT_FOUND,
                                 .obstacle = "was not found, or is not executable",
                                 .remedy = "check its path and its mode" };
    struct elf_facts facts = facts_of(path);
    struct elf_facts own = facts_of("/proc/self/exe");
    if (!facts.is_elf)
        return (struct program){ .kind = PROGRAM_SCRIPT };
    if (facts.machine != own.machine || facts.word_class != own.word_class)
        return unrecordable("is built for another processor or word size than mpiwhy",
                            "build mpiwhy on a host where the program runs");
    if (!facts.has_loader && !facts.has_recorder)
        return unrecordable("is linked statically, so nothing can be preloaded into it", RELINK);
    if (facts.privileged)
        return unrecordable("is set-user-id or set-group-id, so LD_PRELOAD is ignored",
                            "run a copy without those mode bits");
    struct words libraries = { 0 };
    const char *missing = facts.has_loader ? read_libraries(path, &libraries) : NULL;
    struct program program = { .kind = libraries.count ? PROGRAM_LINKS_MPI : PROGRAM_NO_MPI };
    if (missing)
        program = lacking(missing);
    else if (facts.has_recorder)
        program.kind = PROGRAM_LINKS_MPI;
    else if (facts.defines_init || (facts.family && libraries.count == 0))
        program =
            unrecordable("has MPI linked in statically, so its calls cannot be caught", RELINK);
    program.mpi_libraries = libraries;
    program.has_recorder = facts.has_recorder;
    program.calls_init = facts.imports_init || facts.has_recorder;
    return program;
}
