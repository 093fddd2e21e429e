# Turns causes.table into the rows of causes.c (output=cause_rows.h) or a part of
# mpiwhy-findings(7) (output=causes.man).
function fail(why) { print FILENAME ":" FNR ": " why >"/dev/stderr"; failed = 1; exit 1 }
function symbol(prefix, name) { gsub(/-/, "_", name); return prefix name }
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

function end_row(    bar, word, count, i, kinds, ids, members) {
    if (!("head" in row)) return
    if (!(bar = index(row["head"], " | "))) fail("the row before has no description")
    count = split(substr(row["head"], 1, bar), word)
    for (i = 2; i <= count; i++) {
        kinds = kinds (i > 2 ? " | " : "") (word[i] == "any" ? "ANY_KIND" : "KIND_BIT(" toupper(symbol("kind_", word[i])) ")")
        ids = ids (i > 2 ? " , " : "") (word[i] == "any" ? "*" : word[i]) "." word[1]
    }
    members = quoted(word[1]) ", " kinds
    count = split("said frame lead cure", word)
    for (i = 1; i <= count; i++)
        if (word[i] in row) members = members ", ." word[i] " = " quoted(row[word[i]])
    if ("signal" in row) { gsub(/ /, ", ", row["signal"]); members = members ", .signals = { " row["signal"] " }" }
    if ("fact" in row && split(row["fact"], word))
        members = members ", .fact = { " symbol("EVENT_", word[1]) ", " symbol("FIELD_", word[2]) ", " quoted(word[3]) " }"
    if ("layer" in row) members = members ", .has_layer = true, .layer = LAYER_" toupper(row["layer"])
    rows = rows "{ " members ", .untested = " ("known" in row) " },\n"

    manual = manual ".It Sy " ids "\n" prose(substr(row["head"], bar + 3))
    if ("cure" in row) manual = manual prose(row["cure"])
    if ("known" in row) manual = manual "Known from reports only.\n"
    split("", row)
}

/^#/ || /^$/ { next }
/^     / { sub(/^ +/, " "); row[key] = row[key] $0; next }
/^ / {
    key = $1
    if (key !~ /^(said|signal|frame|fact|layer|lead|cure|known)$/) fail("unknown key " key)
    if (key in row && key != "said") fail("a second " key)
    sub(/^ +[a-z]+ +/, "")
    $0 = (key in row ? row[key] "|" : "") $0
    row[key] = $0
    next
}
{ end_row() }
/^==/ { manual = manual (manual ? ".El\n" : "") ".Ss" substr($0, 3) "\n.Bl -tag -width Ds\n"; next }
{ row[key = "head"] = $0 }
END {
    if (failed) exit 1
    end_row()
    printf "%s", output == "causes.man" ? manual ".El\n" : rows
}
