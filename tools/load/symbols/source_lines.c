#include "load/symbols/binary.h"

#include <dwarf.h>
#include <limits.h>

enum { NESTING_MAX = 256 };

static Dwarf_Die *find_unit(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    /* Clang writes no table of address ranges. */
    for (unit = dwfl_module_nextcu(module, NULL, bias); unit;
         unit = dwfl_module_nextcu(module, unit, bias))
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

static enum place_language unit_language(Dwarf_Die *unit)
{
    enum { CXX17 = 0x2a, CXX20 = 0x2b, C17 = 0x2c, FORTRAN18 = 0x2d }; /* not in older headers */
    switch (dwarf_srclang(unit)) {
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case C17:
        return LANGUAGE_C;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case CXX17:
    case CXX20:
        return LANGUAGE_CXX;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
    case FORTRAN18:
        return LANGUAGE_FORTRAN;
    default:
        return LANGUAGE_UNKNOWN;
    }
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static void set_call_site(struct source_frame *caller, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files = NULL;
    Dwarf_Word line = number_of(inlined, DW_AT_call_line);
    if (line <= INT_MAX && dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        caller->file = dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL);
        caller->line = (int)line;
    }
}

static void enter_function(struct source_lines *lines, Dwarf_Die *unit, Dwarf_Die *function)
{
    if (dwarf_tag(function) == DW_TAG_subprogram)
        lines->count = 0;
    if (lines->count == SOURCE_FRAMES_MAX)
        lines->count--;
    else if (lines->count)
        set_call_site(&lines->frames[lines->count - 1], unit, function);
    lines->frames[lines->count++] = (struct source_frame){
        .name = text_of(function, DW_AT_name),
        .linkage_name = text_of(function, DW_AT_linkage_name),
    };
}

/* Code may be described inside a scope that does not cover it: a Fortran module or contained
 * procedure, an OpenMP region, a lambda. dwarf_getscopes would pass those by. */
static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_module || tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
}

static void find_functions(struct source_lines *lines, Dwarf_Die *unit, Dwarf_Addr address)
{
    Dwarf_Die path[NESTING_MAX];
    size_t depth = dwarf_child(unit, &path[0]) == 0;
    while (depth) {
        Dwarf_Die *die = &path[depth - 1];
        int tag = dwarf_tag(die);
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            dwarf_haspc(die, address) > 0) {
            enter_function(lines, unit, die);
            Dwarf_Die function = *die;
            depth = dwarf_child(&function, &path[0]) == 0;
        } else if (may_hold_functions(tag) && depth < NESTING_MAX &&
                   dwarf_child(die, &path[depth]) == 0) {
            depth++;
        } else {
            while (depth && dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
                depth--;
        }
    }
}

void source_lines_find(Dwfl_Module *module, uint64_t address, struct source_lines *lines)
{
    *lines = (struct source_lines){ 0 };
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = find_unit(module, address, &bias);
    if (!unit)
        return;
    lines->language = unit_language(unit);
    lines->directory = text_of(unit, DW_AT_comp_dir);
    find_functions(lines, unit, address - bias);

    Dwarf_Line *row = dwarf_getsrc_die(unit, address - bias);
    int line = 0;
    if (row && dwarf_lineno(row, &line) == 0 && line > 0) {
        lines->count += !lines->count;
        lines->frames[lines->count - 1].file = dwarf_linesrc(row, NULL, NULL);
        lines->frames[lines->count - 1].line = line;
    }
}
