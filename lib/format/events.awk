# Turns events.table into C (output=header) or into a part of mpiwhy(5) (output=manual).
function symbol(prefix, name) { gsub(/-/, "_", name); return prefix name }

# mandoc wants each sentence on short lines of its own.
function prose(text,    word, count, i, line, lines) {
    count = split(text, word)
    for (i = 1; i <= count; i++) {
        line = line (line == "" ? "" : " ") word[i]
        if (i == count || word[i] ~ /\.$/ || length(line word[i + 1]) > 76) { lines = lines line "\n"; line = "" }
    }
    return lines
}

function end_row(    bar, word, count, i, names, own) {
    bar = index(row, " | ")
    if (row != "" && !bar) { print FILENAME ": no description: " row >"/dev/stderr"; exit 1 }
    if (!(count = split(substr(row, 1, bar), word))) return
    for (i = 3; i <= count; i++) {
        if (!seen[word[i]]++) fields = fields " X(" symbol("FIELD_", word[i]) ", \"" word[i] "\")"
        own = own symbol("FIELD_", word[i]) ", "
        names = names " Ar " word[i]
    }
    if (word[1] != "*") {
        kinds = kinds " X(" symbol("EVENT_", word[1]) ", \"" word[1] "\", CLASS_" toupper(word[2]) ")"
        lists = lists "#define " symbol("FIELDS_OF_", word[1]) " " own "\n"
        names = " Ic " word[1] names (word[2] == "report" ? " No (report)" : "")
    }
    manual = manual ".It" names "\n" prose(substr(row, bar + 3))
    row = ""
}

/^#/ { next }
/^ / { sub(/^ +/, " "); row = row $0; next }
{ end_row() }
/^==/ { manual = manual (manual ? ".El\n" : "") ".Ss" substr($0, 3) "\n.Bl -tag -width Ds\n"; next }
{ row = $0 }
END {
    end_row()
    if (output == "manual") print manual ".El"
    else print "#define EVENT_LIST(X)" kinds "\n#define FIELD_LIST(X)" fields "\n" lists
}
