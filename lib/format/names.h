/* Codes for MPI's predefined datatypes and operators, the same under every MPI. They are part of
 * the file format: add only at the end of a list. */
#ifndef MPIWHY_FORMAT_NAMES_H
#define MPIWHY_FORMAT_NAMES_H

#include <stdbool.h>
#include <stdint.h>

enum { TYPE_NONE, TYPE_DERIVED, TYPE_OTHER_PREDEFINED, TYPE_FIRST_NAMED };

/* clang-format off */
#define OP_LIST(X)                                                                                 \
    X(SUM) X(MAX) X(MIN) X(PROD) X(LAND) X(BAND) X(LOR) X(BOR) X(LXOR) X(BXOR) X(MAXLOC) X(MINLOC) \
    X(REPLACE) X(NO_OP)
/* clang-format on */

/* All of the program's own operators share one code, since their handles differ between ranks. */
enum { OP_NONE, OP_USER, OP_FIRST_NAMED };

/* NUMBER_ANY may stand for anything: MPI_BYTE, MPI_PACKED, and whatever has no name here. */
enum number_kind { NUMBER_ANY, NUMBER_INTEGER, NUMBER_REAL };

/* What a predefined type holds on a 64-bit host: `count` numbers, and perhaps an int. */
struct type_form {
    uint8_t number; /* enum number_kind */
    uint8_t bytes;  /* of each */
    uint8_t count;
    bool has_int;
};

struct type_form type_form(uint8_t code);

/* The code for a name from MPI_Type_get_name. */
uint8_t type_code(const char *name);

/* "MPI_DOUBLE", "derived type"; "" for none, or for a code that is not known. */
const char *type_name(uint8_t code);
/* "MPI_SUM", "user operator"; likewise. */
const char *op_name(uint8_t code);

#endif
