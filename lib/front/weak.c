/* A binding that is built for many MPIs refers weakly to the newer calls, and takes one that
 * resolves as a sign that the MPI has it. Our exports would fool it. */
#include <link.h>
#include <stdbool.h>
#include <string.h>

#include "front/front.h"

struct object {
    uintptr_t bias;
    const Elf64_Sym *symbols;
    const char *strings;
    const Elf64_Rela *relocations;
    size_t relocation_count;
};

static bool is_lacking(const struct backend_host *host, const char *name)
{
    enum name_prefix prefix = name[0] == 'P' ? PREFIX_PMPI : PREFIX_MPI;

    if (strncmp(name + prefix, "MPI_", 4) != 0)
        return false;
    for (int call = 0; call < EXPORT_COUNT; call++)
        if (!host->next[call][prefix] && strcmp(front_names[call] + 1, name + prefix) == 0)
            return true;
    return false;
}

static void read_dynamic(struct object *object, const Elf64_Dyn *entry)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        /* Some loaders relocate these addresses in place and some do not. */
        uintptr_t address =
            entry->d_un.d_ptr + (entry->d_un.d_ptr < object->bias ? object->bias : 0);

        if (entry->d_tag == DT_SYMTAB)
            object->symbols = (const Elf64_Sym *)address;
        else if (entry->d_tag == DT_STRTAB)
            object->strings = (const char *)address;
        else if (entry->d_tag == DT_RELA)
            object->relocations = (const Elf64_Rela *)address;
        else if (entry->d_tag == DT_RELASZ)
            object->relocation_count = entry->d_un.d_val / sizeof(Elf64_Rela);
    }
}

static int unbind_in(struct dl_phdr_info *info, size_t size, void *host)
{
    struct object object = { .bias = info->dlpi_addr };

    (void)size;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];

        if (segment->p_type == PT_DYNAMIC)
            read_dynamic(&object, (const Elf64_Dyn *)(object.bias + segment->p_vaddr));
    }
    if (!object.symbols || !object.strings || !object.relocations)
        return 0;
    for (size_t i = 0; i < object.relocation_count; i++) {
        const Elf64_Rela *relocation = &object.relocations[i];
        const Elf64_Sym *symbol = &object.symbols[ELF64_R_SYM(relocation->r_info)];
        uintptr_t address = object.bias + relocation->r_offset;

        if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF &&
            is_lacking(host, object.strings + symbol->st_name))
            sealed_store((void **)address, NULL);
    }
    return 0;
}

void weak_unbind_lacking(const struct backend_host *host)
{
    dl_iterate_phdr(unbind_in, (void *)host);
}
