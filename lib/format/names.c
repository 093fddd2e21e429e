#include "format/names.h"

#include <string.h>

/* clang-format off */
#define ONE(NAME, NUMBER, bytes) { "MPI_" #NAME, { NUMBER_##NUMBER, bytes, 1, false } }
#define TWO(NAME, NUMBER, bytes) { "MPI_" #NAME, { NUMBER_##NUMBER, bytes, 2, false } }
#define WITH_INT(NAME, NUMBER, bytes) { "MPI_" #NAME, { NUMBER_##NUMBER, bytes, 1, true } }

static const struct {
    const char *name;
    struct type_form form;
} types[] = {
    { .name = "" }, { .name = "derived type" }, { .name = "predefined type" },
    ONE(BYTE, ANY, 1), ONE(PACKED, ANY, 1), ONE(CHAR, INTEGER, 1), ONE(SIGNED_CHAR, INTEGER, 1),
    ONE(UNSIGNED_CHAR, INTEGER, 1), ONE(WCHAR, INTEGER, 4), ONE(SHORT, INTEGER, 2),
    ONE(UNSIGNED_SHORT, INTEGER, 2), ONE(INT, INTEGER, 4), ONE(UNSIGNED, INTEGER, 4),
    ONE(LONG, INTEGER, 8), ONE(UNSIGNED_LONG, INTEGER, 8), ONE(LONG_LONG_INT, INTEGER, 8),
    ONE(UNSIGNED_LONG_LONG, INTEGER, 8), ONE(FLOAT, REAL, 4), ONE(DOUBLE, REAL, 8),
    ONE(LONG_DOUBLE, REAL, 16), ONE(INT8_T, INTEGER, 1), ONE(INT16_T, INTEGER, 2),
    ONE(INT32_T, INTEGER, 4), ONE(INT64_T, INTEGER, 8), ONE(UINT8_T, INTEGER, 1),
    ONE(UINT16_T, INTEGER, 2), ONE(UINT32_T, INTEGER, 4), ONE(UINT64_T, INTEGER, 8),
    ONE(C_BOOL, INTEGER, 1), TWO(C_COMPLEX, REAL, 4), TWO(C_FLOAT_COMPLEX, REAL, 4),
    TWO(C_DOUBLE_COMPLEX, REAL, 8), ONE(CXX_BOOL, INTEGER, 1), ONE(AINT, INTEGER, 8),
    ONE(OFFSET, INTEGER, 8), ONE(COUNT, INTEGER, 8), TWO(2INT, INTEGER, 4),
    WITH_INT(FLOAT_INT, REAL, 4), WITH_INT(DOUBLE_INT, REAL, 8), WITH_INT(LONG_INT, INTEGER, 8),
    WITH_INT(SHORT_INT, INTEGER, 2), ONE(CHARACTER, INTEGER, 1), ONE(LOGICAL, INTEGER, 4),
    ONE(INTEGER, INTEGER, 4), ONE(INTEGER1, INTEGER, 1), ONE(INTEGER2, INTEGER, 2),
    ONE(INTEGER4, INTEGER, 4), ONE(INTEGER8, INTEGER, 8), ONE(REAL, REAL, 4), ONE(REAL4, REAL, 4),
    ONE(REAL8, REAL, 8), ONE(DOUBLE_PRECISION, REAL, 8), TWO(COMPLEX, REAL, 4),
    TWO(COMPLEX8, REAL, 4), TWO(COMPLEX16, REAL, 8), TWO(DOUBLE_COMPLEX, REAL, 8),
    TWO(2INTEGER, INTEGER, 4), TWO(2REAL, REAL, 4), TWO(2DOUBLE_PRECISION, REAL, 8),
};
/* clang-format on */

#define OP_NAME(NAME) "MPI_" #NAME,
static const char *const ops[] = { "", "user operator", OP_LIST(OP_NAME) };

enum { TYPE_COUNT = sizeof types / sizeof *types, OP_COUNT = sizeof ops / sizeof *ops };

uint8_t type_code(const char *name)
{
    if (strncmp(name, "MPI_", 4) != 0)
        return TYPE_DERIVED;
    for (unsigned code = TYPE_FIRST_NAMED; code < TYPE_COUNT; code++)
        if (strcmp(types[code].name, name) == 0)
            return (uint8_t)code;
    return TYPE_OTHER_PREDEFINED;
}

const char *type_name(uint8_t code)
{
    return code < TYPE_COUNT ? types[code].name : "";
}

struct type_form type_form(uint8_t code)
{
    return types[code < TYPE_COUNT ? code : TYPE_NONE].form;
}

const char *op_name(uint8_t code)
{
    return code < OP_COUNT ? ops[code] : "";
}
