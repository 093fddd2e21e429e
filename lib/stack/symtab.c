#include "stack/symtab.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "stack/address.h"
#include "stack/image.h"
#include "stack/peek.h"
#include "stack/script.h"
#include "system/libc.h"

enum { NAME_BYTES = 96, REMEMBERED = 127, SYMBOLS_PER_READ = 1024, FINGERPRINT_BYTES = 1024 };

/* Read, not mapped: a rebuild that truncates the file must not become a SIGBUS. */
static bool read_at(int file, void *buffer, size_t size, uint64_t offset)
{
    return libc.pread(file, buffer, size, (off_t)offset) == (ssize_t)size;
}

/* The first bytes hold the headers and the build id. */
static bool is_same_build(int file, const struct image *image)
{
    char stored[FINGERPRINT_BYTES], loaded[FINGERPRINT_BYTES];

    return read_at(file, stored, sizeof stored, 0) && peek(image->start, loaded, sizeof loaded) &&
           memcmp(stored, loaded, sizeof stored) == 0;
}

static bool find_tables(int file, Elf64_Shdr *symbols, Elf64_Shdr *names)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;

    *symbols = (Elf64_Shdr){ .sh_type = SHT_NULL };
    if (!read_at(file, &header, sizeof header, 0))
        return false;
    for (size_t i = 0; i < header.e_shnum && symbols->sh_type != SHT_SYMTAB; i++) {
        if (!read_at(file, &section, sizeof section, header.e_shoff + i * sizeof section))
            return false;
        if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
            *symbols = section;
    }
    return symbols->sh_type != SHT_NULL &&
           read_at(file, names, sizeof *names, header.e_shoff + symbols->sh_link * sizeof *names);
}

/* Only a symbol that covers the address: the nearest one is wrong in a stripped library. */
static bool find_symbol(int file, const Elf64_Shdr *table, uint64_t address, Elf64_Sym *found)
{
    Elf64_Sym symbols[SYMBOLS_PER_READ];
    size_t total = table->sh_size / sizeof *symbols;

    for (size_t first = 0; first < total; first += SYMBOLS_PER_READ) {
        size_t count = total - first < SYMBOLS_PER_READ ? total - first : SYMBOLS_PER_READ;

        if (!read_at(file, symbols, count * sizeof *symbols,
                     table->sh_offset + first * sizeof *symbols))
            return false;
        for (size_t i = 0; i < count; i++) {
            *found = symbols[i];
            if (ELF64_ST_TYPE(found->st_info) == STT_FUNC &&
                address - found->st_value < found->st_size)
                return true;
        }
    }
    return false;
}

static void describe_in_image(const struct image *image, uint64_t address, struct textbuf *text)
{
    char path[IMAGE_PATH_MAX];
    char name[NAME_BYTES - TEXTBUF_NUMBER_MAX] = { 0 };
    uint64_t offset = address - image->bias;
    Elf64_Shdr symbols, names;
    Elf64_Sym symbol;

    image_path(image, path);
    image = image_whole(image);
    const char *source = image->is_executable ? IMAGE_EXECUTABLE : path;
    int file = strchr(source, '/') ? libc.open(source, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file >= 0) {
        if (is_same_build(file, image) && find_tables(file, &symbols, &names) &&
            find_symbol(file, &symbols, offset, &symbol) &&
            libc.pread(file, name, sizeof name - 1, (off_t)(names.sh_offset + symbol.st_name)) >
                0 &&
            name[0])
            offset -= symbol.st_value;
        libc.close(file);
    }
    textbuf_add(text, name[0] ? name : basename(path));
    textbuf_add(text, "+0x");
    textbuf_add_digits(text, offset, 16, 1);
}

void symtab_describe(uint64_t address, struct textbuf *text)
{
    static struct {
        const struct image *image;
        uint64_t address;
        char name[NAME_BYTES];
    } remembered[REMEMBERED];
    const struct image *image = address & STACK_SCRIPT_BIT ? NULL : image_at(address);
    size_t slot = address % REMEMBERED;

    if (!image) {
        const char *label = script_label(address);

        textbuf_add(text, label ? label : "?");
        return;
    }
    if (remembered[slot].image != image || remembered[slot].address != address) {
        struct textbuf name = textbuf_on(remembered[slot].name, NAME_BYTES);

        describe_in_image(image, address, &name);
        remembered[slot].image = image;
        remembered[slot].address = address;
    }
    textbuf_add(text, remembered[slot].name);
}
