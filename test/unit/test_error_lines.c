#include "runtime/error_lines.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>

static const struct {
    enum error_likeness likeness;
    const char *statement, *output;
} SAMPLES[] = {
    { LINE_ERROR, "ERROR: Lost atoms: original 4000 current 12 (src/thermo.cpp:481)",
      "Step Temp\n0 3.0\nERROR: Lost atoms: original 4000 current 12 (src/thermo.cpp:481)\n"
      "Last command: run 100\n" },
    { LINE_ERROR, "[ABORT] The basis set <DZ> for element <O> was not found in the files <B>",
      " ****************************\n *   ___      *\n *  /   \\     *\n * [ABORT]    *\n"
      " *  \\___/   The basis set <DZ> for element <O> was not found   *\n"
      " *    |          in the files <B>   *\n *  O/|     *\n * /| |     *\n"
      " * / \\      basis.F:16 *\n *****************\n\n ===== Routine Calling Stack =====\n"
      "   2 qs_init\n   1 CP2K\n" },
    { LINE_ERROR, "Error in routine cdiaghg (17): problems computing cholesky",
      " %%%%%%%%\n  Error in routine cdiaghg (17):\n  problems computing cholesky\n %%%%%%%%\n\n"
      "  stopping ...\n" },
    { LINE_ERROR, "[0]PETSC ERROR: Error Message Argument out of range Column too large",
      "[0]PETSC ERROR: ------- Error Message -------\n[0]PETSC ERROR: Argument out of range\n"
      "[0]PETSC ERROR: Column too large\n[0]PETSC ERROR: See https://petsc.org/faq\n"
      "[0]PETSC ERROR: Petsc Release Version 3\n[0]PETSC ERROR: #1 MatSetValues() at a.c:3\n"
      "[0]PETSC ERROR: ------End of Error Message -------send entire error message\n" },
    { LINE_ERROR, "Fortran runtime error: End of file",
      "At line 3 of file a.f90\nFortran runtime error: End of file\n\n"
      "Error termination. Backtrace:\n#0  0x7f in ???\n#1  0x7e in read_it\n\tat a.f90:3\n" },
    { LINE_ERROR, "Error in solve.default(a) : system is exactly singular",
      "Error in solve.default(a) : \n  system is exactly singular\nCalls: f -> solve\n"
      "Execution halted\n" },
    { LINE_ERROR, "ValueError: no cells",
      "Traceback (most recent call last):\n  File \"a.py\", line 1\nValueError: no cells\n" },
    { LINE_ERROR, "Error: no mesh", "\x1b[1;31mError:\x1b[0m no mesh" },
    { LINE_ERROR, "FATAL: second thing",
      "ERROR: first thing\n\x01"
      "FATAL: second thing\n" },
    { LINE_ERROR, "terminate called after throwing an instance of 'Bad' what(): no cells",
      "terminate called after throwing an instance of 'Bad'\n  what():  no cells\n" },
    { LINE_COMPLAINT, "[n1:19 :0:19] worker.c:27 Assertion `busy == 0' failed",
      "[n1:19   :0:19]  worker.c:27 Assertion `busy == 0' failed\n==== backtrace (tid: 19) ====\n"
      " 0  /lib/libucs.so.0(ucs_handle_error+0x2dc) [0x7f0aa00dde9c]\n"
      " 1  /lib/libucp.so.0(+0x188) [0x7f0aa015c008]\n 2  /lib/libmpi.so(+0x2f8) [0x7f0aa06f8ee1]\n"
      " 3  /lib/libc.so.6(+0x2724a) [0x7f0aa024524a]\n./main(+0x1101)[0x55cd8be65101]\n=======\n" },
    { LINE_COMPLAINT, "mesh.dat not found", "reading\nmesh.dat not found\nAborting...\n" },
    { LINE_COMPLAINT, "cannot open mesh.dat", "cannot open mesh.dat\nbye for today\n" },
    { LINE_ERROR, "NOT converged in 2 steps: stopping",
      "NOT converged in 2 steps: stopping\n\nsetup 1 s\nsolve 2 s\nwrite 1 s\nread 1 s\ntotal 5 "
      "s\n" },
    { LINE_ORDINARY, "total 5 s",
      "no stopping criterion given\nsetup 1 s\nsolve 2 s\nwrite 1 s\nread 1 s\ntotal 5 s\n" },
    { LINE_BARE_MARK, "ERROR STOP 3", "ERROR STOP 3\n\nError termination. Backtrace:\n" },
    { LINE_ORDINARY, "step 7", "L2 error = 3\nerror: 1.5e-3\nError norm 12\nno error\nstep 7\n" },
    { LINE_ORDINARY, "WARNING: error in the energy is large",
      "WARNING: error in the energy is large\n" },
    { LINE_NOTHING, "", "\n-------\n" },
    { LINE_NOTHING, "", "" },
};

START_TEST(the_statement_is_picked)
{
    char text[1024];
    struct error_lines picked;
    error_lines_pick(text, (size_t)snprintf(text, sizeof text, "%s", SAMPLES[_i].output), &picked);
    ck_assert_str_eq(picked.text, SAMPLES[_i].statement);
    ck_assert_int_eq(picked.likeness, SAMPLES[_i].likeness);
}

START_TEST(what_came_after_is_counted)
{
    char text[] = "ERROR: solver stalled\n\x01step 2\n\x01step 3\n";
    struct error_lines picked;
    error_lines_pick(text, strlen(text), &picked);
    ck_assert_uint_eq(picked.later_writes, 2);
    ck_assert_uint_eq(picked.lines_after, 2);
    ck_assert_str_eq(picked.detail, "");
}

START_TEST(a_long_message_is_cut)
{
    static char text[9000] = "ERROR: ";
    struct error_lines picked;
    memset(text + 7, 'x', sizeof text - 8);
    error_lines_pick(text, strlen(text), &picked);
    ck_assert_uint_eq(strlen(picked.text), REASON_TEXT_MAX - 1);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_statement_is_picked, 0, sizeof SAMPLES / sizeof *SAMPLES);
    tcase_add_test(tests, what_came_after_is_counted);
    tcase_add_test(tests, a_long_message_is_cut);
}
