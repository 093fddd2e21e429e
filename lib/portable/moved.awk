# Reads `objdump -T libc.so.6`. Of the functions that match `names`, it takes those that have a
# newer version only because they moved into libc, and writes a library that has them as glibc 2.17
# did: its source, or with output=versions its version script.

function minor(version) {
    split(version, parts, ".")
    return parts[2] + 0
}

$NF ~ names && $(NF - 1) ~ /GLIBC_2/ && $0 !~ /\*UND\*/ {
    version = $(NF - 1)
    gsub(/[()]/, "", version)
    if (minor(version) > 17)
        moved[$NF] = 1
    else if (!($NF in old) || minor(version) > minor(old[$NF]))
        old[$NF] = version
}

END {
    for (name in moved) {
        if (!(name in old))
            continue
        members[old[name]] = members[old[name]] " " name ";"
        if (output != "versions")
            print "void " name "(void) {}"
    }
    if (output == "versions")
        for (version in members)
            print version " { global:" members[version] " };"
}
