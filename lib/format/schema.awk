# Reads events.table and the record's headers. Writes `output`: event_list.h, state_bounds.h (the
# checks that BOUND asks for), or the parts of mpiwhy(5), events.man and record.man.
function fail(why) { print "schema.awk: " why >"/dev/stderr"; exit 1 }
function put(name, text) { if (output == name) printf "%s", text }
function symbol(prefix, name) { gsub(/-/, "_", name); return prefix name }

# mandoc wants each sentence on short lines of its own.
function prose(text,    word, count, i, line, lines) {
    gsub(/`|\(\)/, "", text)
    count = split(text, word)
    for (i = 1; i <= count; i++) {
        line = line (line == "" ? "\\&" : " ") word[i]
        if (i == count || word[i] ~ /\.$/ || length(line word[i + 1]) > 76) { lines = lines line "\n"; line = "" }
    }
    return lines
}

function end_event(    bar, word, count, i, names, own) {
    if (!(bar = index(event, " | ")) && event) fail("no description: " event)
    if (!(count = split(substr(event, 1, bar), word))) return
    for (i = 3; i <= count; i++) {
        if (!seen[word[i]]++) fields = fields " X(" symbol("FIELD_", word[i]) ", \"" word[i] "\")"
        own = own symbol("FIELD_", word[i]) ", "
        names = names " Ar " word[i]
    }
    if (word[1] != "*") {
        kinds = kinds " X(" symbol("EVENT_", word[1]) ", \"" word[1] "\", CLASS_" toupper(word[2]) ")"
        put("event_list.h", "#define " symbol("FIELDS_OF_", word[1]) " " own "\n")
        names = " Ic " word[1] names (word[2] == "report" ? " No (report)" : "")
    }
    put("events.man", ".It" names "\n" prose(substr(event, bar + 3)))
    event = ""
}

FILENAME ~ /table$/ {
    if (sub(/^ +/, " ")) { event = event $0; next }
    end_event()
    if (sub(/^==/, ".Ss")) put("events.man", (headings++ ? ".El\n" : "") $0 "\n.Bl -tag -width Ds\n")
    else if (!/^#/) event = $0
    next
}

# A comment describes the code on its line, or else the code below it.
{
    note = is_open ? $0 : match($0, /\/\*/) ? substr($0, RSTART + 2) : ""
    $0 = is_open ? "" : note ? substr($0, 1, RSTART - 1) : $0
    is_open = note && !sub(/\*\/.*/, "", note)
    sub(/^ *\*? */, " ", note)
    if (NF || !described) above = above note; else about[described] = about[described] note
    if (/^struct state_[a-z_]+ \{/) described = struct = $2
    else if (/^\};/) struct = ""
    else if (struct && NF) {
        described = struct SUBSEP (rows[struct] += !is_split)
        is_split = (row[described] = row[described] $0) !~ /[;{] *$/
    }
    if (NF) { if (described) about[described] = about[described] above; above = "" }
    if (!is_open) described = ""
}
$1 ~ /^(ONE|TABLE)\(/ { sections[++section_count] = $0 }
$1 == "enum" { enumeration = $2 }
enumeration {
    count = split($0, part, /[,{}]/)
    for (i = 1; i <= count; i++)
        if (split(part[i], item) && item[1] ~ /^[A-Z]/) value[last[enumeration] = item[1]] = part[i]
    if (/\};/) enumeration = ""
}

function number(text,    name, command) {
    while (match(text, /[A-Z][A-Z_0-9]+/)) {
        if (!match(value[name = substr(text, RSTART, RLENGTH)], /=/)) fail("no constant " name)
        sub(name, "(" substr(value[name], RSTART + 1) ")", text)
    }
    (command = "echo $((" text "))") | getline text
    close(command)
    return text
}

function describe(struct,    i, code, bound, size, word, count, n, at, test, checks, in_union, inner) {
    if (done[struct]++) return
    if (!rows[struct]) fail("no struct " struct)
    put("record.man", ".Ss " struct "\n" prose(about[struct]) ".Bl -tag -width Ds -compact\n")
    for (i = 1; i <= rows[struct]; i++) {
        if ((code = row[struct, i]) ~ /union \{|\};/) { in_union = code ~ /union/ ? i : 0; continue }
        bound = match(code, /BOUND\(.*\)/) ? substr(code, RSTART + 6, RLENGTH - 7) : ""
        size = match(code, /\[.*\]/) ? number(substr(code, RSTART + 1, RLENGTH - 2)) : ""
        if (!sub(/(\[.*\])? *(BOUND.*)?; *$/, "", code)) fail("not a field: " code)
        gsub(/,|struct /, " ", code)
        count = split(code, word)
        test = word[1] ~ /^state_/ ? "struct, " word[1] : word[1] == "char" && size ? "text" : bound
        if (test ~ /^enum /) test = "up_to, " last[substr(test, 6)]
        if (test ~ /^struct/) inner = inner " " word[1]
        for (n = 2; n <= count; n++) {
            put("record.man", ".It " (in_union && i > in_union + 1 ? "No or " : "") "Vt " word[1] " Va " word[n] (size ? "[" size "]" : "") "\n")
            at = "entry->" word[n] (size && test != "text" ? "[i]" : "")
            if (test && !in_union)
                checks = checks "    " (at ~ /\]/ ? "for (size_t i = 0; i < " size "; i++) " : "") "CHECK(" at ", " test ", 0);\n"
        }
        put("record.man", prose((bound ~ /^enum / ? bound (about[struct, i] ~ /[a-z]/ ? ";" : "") : "") about[struct, i]))
    }
    put("record.man", ".El\n")
    for (n = split(inner, word); n > 0; n--) describe(word[n])
    put("state_bounds.h", "static inline bool bound_" struct "(struct state_check *check, struct " struct " *entry)\n{\n    bool ok = true;\n    (void)check;\n    (void)entry;\n" checks "    return ok;\n}\n")
}

END {
    end_event()
    put("events.man", ".El\n")
    put("event_list.h", "#define EVENT_LIST(X)" kinds "\n#define FIELD_LIST(X)" fields "\n")
    put("record.man", ".Bl -column id latest_events state_request_entry -offset indent\n.It Sy id Ta Sy section Ta Sy entry Ta Sy most entries\n")
    for (i = 1; i <= section_count; i++) {
        count = split(sections[i], item, /[(,)] *(struct )?/)
        put("record.man", ".It " item[2] " Ta " item[3] " Ta " item[4] " Ta " (count > 6 ? number(item[6]) : 1) "\n")
        structs = structs (item[4] ~ /^state_/ ? " " item[4] : "")
    }
    put("record.man", ".El\n")
    count = split("state_header state_section" structs, item)
    for (i = 1; section_count && i <= count; i++) describe(item[i])
}
