# Turns causes.table into its lines as strings, for table.c to read (output=cause_rows.h), or into a
# part of mpiwhy-findings(7) (output=causes.man).
function quoted(text) { gsub(/\\/, "&&", text); gsub(/["?]/, "\\\\&", text); return "\"" text "\"" }

# mandoc wants each sentence on short lines of its own.
function prose(text,    word, count, i, line, lines) {
    gsub(/\(\)/, "", text)
    gsub(/--/, "\\-\\-", text)
    count = split(toupper(substr(text, 1, 1)) substr(text, 2), word)
    for (i = 1; i <= count; i++) {
        line = line (line == "" ? "" : " ") word[i]
        if (i == count || word[i] ~ /\.$/ || length(line word[i + 1]) > 76) { lines = lines line "\n"; line = "" }
    }
    return lines
}

function end_row(    bar, word, count, i, ids) {
    if (!(bar = index(row["head"], " | "))) return
    count = split(substr(row["head"], 1, bar), word)
    for (i = 2; i <= count; i++)
        ids = ids (i > 2 ? " , " : "") (word[i] ~ /^(any|in-mpi)$/ ? "*" : word[i]) "." word[1]
    printf ".It Sy %s\n%s%s", ids, prose(substr(row["head"], bar + 3)), prose(row["cure"])
    if ("before" in row) print "Also checked by\n.Nm mpiwhy Cm doctor ."
    if (row["known"] == "report") print "Known from reports only."
    split("", row)
}

output != "causes.man" { print quoted(/^#/ ? "" : $0) ","; next }
/^#/ || /^$/ { next }
/^     / { sub(/^ +/, " "); row[key] = row[key] $0; next }
# The manual describes a row by its first set of conditions.
/^ / { key = ("or" in row) && $1 != "before" ? "" : $1; sub(/^ +[a-z]+ */, ""); row[key] = $0; next }
{ end_row() }
/^==/ { print (headings++ ? ".El\n" : "") ".Ss" substr($0, 3) "\n.Bl -tag -width Ds"; next }
{ row[key = "head"] = $0 }
END { if (output == "causes.man") { end_row(); print ".El" } }
