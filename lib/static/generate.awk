# Writes what links the recorder into a program; mk/static.mk says what each output is for.
#
# Its input is lines of `export NAME`, `name NAME` and `library PATTERN`: what libmpiwhy.so exports,
# what else the code may ask dlsym for, and the patterns of known libraries, in their tables' order.

BEGIN {
    PREFIX_WORDS = 128
    # The linker takes only the members of an archive that are used. This one always is.
    stands_for["MPIR_Dup_fn"] = "MPIR_Err_create_code"
}

# A static libc calls the first from within, and the second is for a preload.
$1 == "export" && $2 ~ /^(__sigaction|__asan_default_options)$/ { next }
$1 == "export" && $2 ~ /^mpiwhy_/ { public[++public_count] = $2; next }
$1 == "export" { wrapped[$2] = 1 }
$1 != "library" && !seen[$2]++ { names[++name_count] = $2 }

$1 == "library" {
    stem = $2
    is_exact = sub(/\.so\*?$/, "", stem)
    name = stem
    gsub(/\*/, "", name)
    if (stem ~ /\./ || seen[name ".a"]++)
        next
    parts[++part_count] = name ".a"
    archives[part_count] = stem ".a" (is_exact ? " " stem "-[0-9]*.a" : "")
}

function members(part, sections,    count, globs, i, text) {
    count = split(archives[part], globs, " ")
    for (i = 1; i <= count; i++)
        text = text sprintf(" */%s:*(%s)", globs[i], sections)
    return text sprintf(" %s:*(%s)", globs[1], sections)
}

function write_header(    i) {
    print "#define NAMES(WRAPPED, OTHER) \\"
    for (i = 1; i <= name_count; i++) {
        name = names[i]
        if (name in wrapped)
            print "    WRAPPED(" name ") \\"
        else
            print "    OTHER(" name ", " (name in stands_for ? stands_for[name] : name) ") \\"
    }
    print "\n#define PARTS(X) \\"
    for (i = 1; i <= part_count; i++)
        print "    X(" i ", " i + 1 ", \"" parts[i] "\") \\"
    print ""
}

function write_script(    i) {
    print "/* Generated. It adds to the linker's own script; `mpiwhy lib --static` names it. */"
    print "\n/* Each known library's code in one piece, so that an address tells whose it is. */"
    print "SECTIONS { .text.libraries : {"
    for (i = 1; i <= part_count; i++)
        print "  HIDDEN(mpiwhy_code_" i " = .);" \
            (parts[i] == "libmpiwhy.a" ? " *(.mpiwhy.text)" : members(i, ".text .text.*"))
    print "  HIDDEN(mpiwhy_code_" i " = .);\n} } INSERT AFTER .text;"

    print "\n/* Where gfortran's library keeps its open units. */"
    print "SECTIONS { .bss.libraries : { HIDDEN(mpiwhy_units = .); *libgfortran.a:*(.bss .bss.*)"
    print "  HIDDEN(mpiwhy_units_end = .); } } INSERT BEFORE .bss;"

    print "\n/* The path of the installation, which the flags give eight bytes at a time. */"
    print "SECTIONS { .data.mpiwhy : { HIDDEN(mpiwhy_prefix = .);"
    for (i = 0; i < PREFIX_WORDS; i++)
        print "  QUAD(DEFINED(mpiwhy_" i ") ? mpiwhy_" i " : 0)"
    print "  QUAD(0) } } INSERT AFTER .data;"

    print "\n/* Where the real function is in a shared library, or nowhere, ours takes its name. */"
    for (i = 1; i <= name_count; i++)
        if (names[i] in wrapped)
            printf "PROVIDE(%s = __wrap_%s);\n", names[i], names[i]

    print "\n/* Takes in the functions that the recorder refers to weakly, by their other names. */"
    for (i = 1; i <= name_count; i++)
        if (!(names[i] in wrapped) && names[i] ~ /^PMPI_/)
            print "EXTERN(" substr(names[i], 2) ")"
}

function each_wrapped(format,    i) {
    for (i = 1; i <= name_count; i++)
        if (names[i] in wrapped)
            printf format "\n", names[i], names[i]
}

END {
    public[++public_count] = "mpiwhy_linked_in"
    if (output == "static_names.h") {
        write_header()
    } else if (output == "static.ld") {
        write_script()
    } else if (output == "static.flags") {
        print "--eh-frame-hdr --build-id -z now -ldl -lm -lrt -lpthread"
        each_wrapped("--wrap=%s%.0s")
    } else if (output == "static.list") {
        print "{ mpiwhy_v1_*; mpiwhy_linked_in; };"
    } else if (output == "renamed") {
        each_wrapped("%s __wrap_%s")
        count = split("dlopen dlclose dlerror dlsym dladdr dladdr1", calls, " ")
        for (i = 1; i <= count; i++)
            print calls[i], "loader_" calls[i]
    } else if (output == "public") {
        each_wrapped("__wrap_%s%.0s")
        for (i = 1; i <= public_count; i++)
            print public[i]
    }
}
