#include "format/names.h"

#include <string.h>

/* clang-format off */
static const char *const types[] = {
    "", "derived type", "predefined type",
    "MPI_BYTE", "MPI_PACKED", "MPI_CHAR", "MPI_SIGNED_CHAR", "MPI_UNSIGNED_CHAR", "MPI_WCHAR",
    "MPI_SHORT", "MPI_UNSIGNED_SHORT", "MPI_INT", "MPI_UNSIGNED", "MPI_LONG", "MPI_UNSIGNED_LONG",
    "MPI_LONG_LONG_INT", "MPI_UNSIGNED_LONG_LONG", "MPI_FLOAT", "MPI_DOUBLE", "MPI_LONG_DOUBLE",
    "MPI_INT8_T", "MPI_INT16_T", "MPI_INT32_T", "MPI_INT64_T", "MPI_UINT8_T", "MPI_UINT16_T",
    "MPI_UINT32_T", "MPI_UINT64_T", "MPI_C_BOOL", "MPI_C_COMPLEX", "MPI_C_FLOAT_COMPLEX",
    "MPI_C_DOUBLE_COMPLEX", "MPI_CXX_BOOL", "MPI_AINT", "MPI_OFFSET", "MPI_COUNT", "MPI_2INT",
    "MPI_FLOAT_INT", "MPI_DOUBLE_INT", "MPI_LONG_INT", "MPI_SHORT_INT", "MPI_CHARACTER",
    "MPI_LOGICAL", "MPI_INTEGER", "MPI_INTEGER1", "MPI_INTEGER2", "MPI_INTEGER4", "MPI_INTEGER8",
    "MPI_REAL", "MPI_REAL4", "MPI_REAL8", "MPI_DOUBLE_PRECISION", "MPI_COMPLEX", "MPI_COMPLEX8",
    "MPI_COMPLEX16", "MPI_DOUBLE_COMPLEX", "MPI_2INTEGER", "MPI_2REAL", "MPI_2DOUBLE_PRECISION",
};
/* clang-format on */

#define OP_NAME(NAME) "MPI_" #NAME,
static const char *const ops[] = { "", "user operator", OP_LIST(OP_NAME) };

enum { TYPE_COUNT = sizeof types / sizeof *types, OP_COUNT = sizeof ops / sizeof *ops };

uint8_t type_code(const char *name)
{
    for (unsigned code = TYPE_FIRST_NAMED; code < TYPE_COUNT; code++)
        if (strcmp(types[code], name) == 0)
            return (uint8_t)code;
    return strncmp(name, "MPI_", 4) == 0 ? TYPE_OTHER_PREDEFINED : TYPE_DERIVED;
}

const char *type_name(uint8_t code)
{
    return code < TYPE_COUNT ? types[code] : "";
}

const char *op_name(uint8_t code)
{
    return code < OP_COUNT ? ops[code] : "";
}
