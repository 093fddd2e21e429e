AC_INIT([mpiwhy], [0.1.0])
AC_CONFIG_SRCDIR([lib/options/options.h])

AC_PROG_CC
AC_CHECK_TOOL([AR], [ar], [ar])
AC_ARG_VAR([MPICC], [an MPI C compiler wrapper; it decides the back end of its MPI family])
AC_ARG_VAR([PKG_CONFIG_PATH], [more places for pkg-config to look in])
AC_ARG_WITH([mpicc],
    [AS_HELP_STRING([--with-mpicc=A,B], [try these wrappers instead of the usual names])],
    [wrappers=$withval],
    [wrappers=mpicc,mpicc.openmpi,mpicc.mpich,mpiicx,mpiicc])
AC_CHECK_PROGS([PKG_CONFIG], [pkg-config pkgconf], [false])

missing=

dnl MPIWHY_LIBRARY(PREFIX, MODULES, HEADER, FUNCTION, USUAL-LIBS, IF-MISSING)
AC_DEFUN([MPIWHY_LIBRARY], [
    AC_ARG_VAR([$1_CFLAGS], [compiler flags for $2])
    AC_ARG_VAR([$1_LIBS], [linker flags for $2])
    AC_MSG_CHECKING([for $2])
    if test -z "$$1_LIBS"; then
        test -n "$$1_CFLAGS" || $1_CFLAGS=`$PKG_CONFIG --cflags $2 2>/dev/null`
        $1_LIBS=`$PKG_CONFIG --libs $2 2>/dev/null` || $1_LIBS="$5"
    fi
    saved_CFLAGS=$CFLAGS
    CFLAGS="$CFLAGS $$1_CFLAGS" LIBS=$$1_LIBS
    AC_LINK_IFELSE([AC_LANG_PROGRAM([@%:@include <$3>], [void *volatile f = (void *)$4; return !f;])],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no]); $1_LIBS=; $6])
    CFLAGS=$saved_CFLAGS LIBS=
])

AC_DEFUN([MPIWHY_MISSING], [missing="$missing
  $1"])

MPIWHY_LIBRARY([DW], [libdw], [elfutils/libdwfl.h], [dwfl_begin], [-ldw -lelf],
    [MPIWHY_MISSING([libdw from elfutils (Debian: libdw-dev; Fedora: elfutils-devel)])])
MPIWHY_LIBRARY([JANSSON], [jansson], [jansson.h], [json_object], [-ljansson],
    [MPIWHY_MISSING([Jansson (Debian: libjansson-dev; Fedora: jansson-devel)])])
MPIWHY_LIBRARY([ZLIB], [zlib], [zlib.h], [compress2], [-lz],
    [MPIWHY_MISSING([zlib (Debian: zlib1g-dev; Fedora and SUSE: zlib-devel)])])
MPIWHY_LIBRARY([ARCHIVE], [libarchive], [archive.h], [archive_write_add_filter_gzip], [-larchive],
    [MPIWHY_MISSING([libarchive (Debian: libarchive-dev; Fedora and SUSE: libarchive-devel)])])
MPIWHY_LIBRARY([CHECK], [check], [check.h], [srunner_create], [-lcheck],
    [AC_MSG_NOTICE([the unit tests need Check (Debian: check; Fedora: check-devel)])])

dnl A back end needs only mpi.h. Asking the preprocessor where that is works with every wrapper,
dnl whereas the options that print a wrapper's flags differ.
mpiwhy_try_wrapper() {
    AC_MSG_CHECKING([which MPI $1 belongs to])
    printf '%s\n' '@%:@include <mpi.h>' '@%:@if defined MPI_ABI_VERSION' 'mpiwhy_family abi' \
        '@%:@elif defined OPEN_MPI' 'mpiwhy_family openmpi' \
        '@%:@elif defined MPICH' 'mpiwhy_family mpich' '@%:@endif' >conftest.c
    $1 -E conftest.c >conftest.i 2>&AS_MESSAGE_LOG_FD ||
        OMPI_CC=$CC MPICH_CC=$CC $1 -E conftest.c >conftest.i 2>&AS_MESSAGE_LOG_FD
    family=`sed -n 's/^mpiwhy_family //p' conftest.i`
    include=`sed -n 's|^@%:@.* "\(.*\)/mpi\.h".*|\1|p' conftest.i | sed 1q`
    rm -f conftest.c conftest.i
    AC_MSG_RESULT([${family:-none}])
    test -n "$family" || return 1
    case " $BACKENDS " in *" $family "*) return 0 ;; esac
    BACKENDS="$BACKENDS $family"
    eval "MPICC_$family=\$1"
    test "$include" = /usr/include || eval "MPI_CFLAGS_$family=\"-isystem \$include\""
}

BACKENDS=
if test -n "$MPICC" && ! mpiwhy_try_wrapper "$MPICC"; then
    AC_MSG_ERROR([MPICC=$MPICC does not run, or is of neither Open MPI, the MPICH family nor the standard ABI])
fi
for wrapper in `echo "$wrappers" | tr , ' '`; do
    if command -v "$wrapper" >/dev/null; then
        mpiwhy_try_wrapper "$wrapper"
    elif test -n "$with_mpicc"; then
        AC_MSG_ERROR([$wrapper, given in --with-mpicc, was not found])
    fi
done
if test -z "$BACKENDS"; then
    MPIWHY_MISSING([an MPI (Debian: libopenmpi-dev; Fedora: openmpi-devel), or give MPICC=/path/to/mpicc])
fi

if test -n "$missing"; then
    AC_MSG_ERROR([these are missing:$missing
"make deps" installs them on Debian and Ubuntu, and lists them elsewhere.])
fi

dnl The standard fixes this ABI, so its back end needs no MPI's header.
case " $BACKENDS " in *" abi "*) ;; *) BACKENDS="$BACKENDS abi" ;; esac

AC_SUBST([BACKENDS])
AC_SUBST([MPICC_openmpi])
AC_SUBST([MPICC_mpich])
AC_SUBST([MPICC_abi])
AC_SUBST([MPI_CFLAGS_openmpi])
AC_SUBST([MPI_CFLAGS_mpich])
AC_CONFIG_FILES([config.mk])
AC_OUTPUT
