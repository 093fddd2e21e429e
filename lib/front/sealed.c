#include "front/front.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

struct search {
    uintptr_t address, page_size;
    bool is_data, is_sealed;
};

static int look_in(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct search *search = argument;

    (void)size;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;

        if (search->address - start >= segment->p_memsz)
            continue;
        if (segment->p_type == PT_LOAD)
            search->is_data = (segment->p_flags & (PF_W | PF_X)) == PF_W;
        if (segment->p_type == PT_GNU_RELRO)
            search->is_sealed = search->address < ((start + segment->p_memsz) & -search->page_size);
    }
    return search->is_data;
}

bool sealed_store(void **word, void *value)
{
    struct search search = { .address = (uintptr_t)word,
                             .page_size = (uintptr_t)sysconf(_SC_PAGESIZE) };
    void *page = (void *)(search.address & -search.page_size);

    dl_iterate_phdr(look_in, &search);
    if (!search.is_data ||
        (search.is_sealed && mprotect(page, search.page_size, PROT_READ | PROT_WRITE) != 0))
        return false;
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    if (search.is_sealed)
        mprotect(page, search.page_size, PROT_READ);
    return true;
}
