# Reads the table of calls (README.md gives its syntax) and prints one of:
#   -v output=calls      the list of calls for format/calls.h
#   -v output=exports    the list of exported functions for the front and the back ends
#   -v output=wrappers   a back end's wrappers
#   -v output=manual     the calls' names, for a man page

function fail(message) {
    printf "%s:%d: %s\n", FILENAME, FNR, message > "/dev/stderr"
    failed = 1
    exit 1
}

function has(trait) {
    return index(" " traits " ", " " trait " ") > 0
}

# "int a, char *b" gives "a, b".
function names_of(list,    parts, count, i, names) {
    count = list == "void" ? 0 : split(list, parts, /, */)
    for (i = 1; i <= count; i++) {
        sub(/.*[ *]/, "", parts[i])
        names = names (i > 1 ? ", " : "") parts[i]
    }
    return names
}

function joined(first, rest) {
    return rest == "" || rest == "void" ? first : first ", " rest
}

function with_first(call, first) {
    sub(/\(/, call ~ /\(\)/ ? "(" first : "(" first ", ", call)
    return call
}

function hook_lines(hooks, frame,    parts, count, i, lines) {
    count = split(hooks, parts, "\n")
    for (i = 1; i < count; i++)
        lines = lines "    " (kind == "local" ? parts[i] : with_first(parts[i], frame)) ";\n"
    return lines
}

function local_body(arguments) {
    return hook_lines(before) "    int result = next(" arguments ");\n" hook_lines(after) \
           "    return result;\n"
}

function strict_lines(suffix) {
    if (strict ~ /^[A-Z]/)
        return "    if (frame_made_strict(frame, library_next(entry_point, EXPORT_" strict suffix ")))\n" \
               "        next = (__typeof__(next))library_next(entry_point, EXPORT_" strict suffix ");\n"
    if (strict != "" && suffix == "")
        return "    if (frame_made_strict(frame, (mpi_function)" strict "))\n" \
               "        next = " strict ";\n"
    return ""
}

function can_be_checked() {
    return !has("custom") && (checks != "" || kind ~ /^(collective|wait|request)$/)
}

# From the open frame on. Strict mode has every call checked, so its work is only in that form.
function call_lines(is_checked, suffix, arguments,    makes_request, lines) {
    makes_request = has("nonblocking") || has("persistent")
    if (is_checked)
        lines = "    checks_begin(frame);\n" hook_lines(checks, "frame")
    lines = lines hook_lines(before, "frame") (is_checked ? strict_lines(suffix) : "") \
            (has("quick") && !is_checked && !suffix ? hook_lines(quick_keep, "frame") : "") \
            "    frame_inside(frame);\n"
    if (is_checked)
        lines = lines "    checks_inside(frame);\n" \
                (kind == "collective" && !makes_request ? "    collective_synchronise(frame, comm);\n" : "")
    return lines "    frame->result = next(" arguments ");\n" \
           "    frame_returned" (has("lockless") && !is_checked ? "_lockless" : "") "(frame);\n" \
           hook_lines(after, "frame") \
           (makes_request ? "    request_post(frame, request);\n" : "") \
           (is_checked ? "    checks_end(frame, " (makes_request ? "request" : "NULL") ");\n" : "") \
           "    return frame_leave(frame);\n"
}

function recorded_body(suffix, arguments) {
    return "    FRAME(own);\n    struct frame *const frame = &own;\n" \
           "    enum frame_entry entry = frame_enter(frame, CALL_" name ", " constants \
           (has("lockless") ? " | FRAME_LOCKLESS" : "") ", entry_point);\n" \
           (can_be_checked() ? "    if (RARELY(entry != FRAME_RECORDED))\n" \
                               "        return entry ? checked_" name suffix "(frame, entry_point, " arguments ") : " \
                             : "    if (!entry)\n        return ") "next(" arguments ");\n" \
           call_lines(0, suffix, arguments)
}

function wrapper(heat, prefix, first, full, parameters, body) {
    return heat "_WRAPPER int " prefix full "(" joined(first "struct entry_point entry_point", parameters) \
           ")\n{\n    int (*next)(" parameters ") =\n" \
           "        (__typeof__(next))library_next(entry_point, EXPORT_" full ");\n" body "}\n"
}

function quick_function(start, own, is_first, otherwise, parameters, arguments,    after_hook) {
    after_hook = quick_after
    sub(/REQUEST/, has("nonblocking") ? "request" : "NULL", after_hook)
    return start " int " own name "(struct entry_point entry_point, " parameters ")\n{\n" \
           "    QUICK(quick, CALL_" name ", " constants ", entry_point, " is_first ");\n" \
           "    if (RARELY(!" with_first(quick_before, "\\&quick") ")) {\n" \
           "        quick_give_up(&quick);\n" \
           "        return " otherwise name "(QUICK_ENTRY_POINT(quick), " arguments ");\n    }\n" \
           "    quick.result = ((int (*)(" parameters "))library_next(entry_point, EXPORT_" name "))(" \
           arguments ");\n" \
           "    return " with_first(after_hook, "\\&quick") ";\n}\n"
}

function quick_functions(parameters, arguments) {
    return quick_function("HOT_WRAPPER", "retry_", "false", "wrap_", parameters, arguments) \
           quick_function("static inline", "try_", "true", "retry_", parameters, arguments)
}

# A large-count call that the MPI lacks becomes the plain one, where no array needs converting.
function narrowing(parameters, arguments,    parts, count, i, fits) {
    if (signature ~ /(COUNT|DISP) \*/)
        return "#define narrow_" name "_c NULL\n"
    count = split(signature, parts, /, */)
    for (i = 1; i <= count; i++)
        if (sub(/^(COUNT|DISP) /, "", parts[i]))
            fits = fits (fits == "" ? "" : " || ") parts[i] " != (int)" parts[i]
    return "static int narrow_" name "_c(" parameters ")\n{\n" \
           "    if (" fits ")\n        return MPI_ERR_COUNT;\n" \
           "    return enter_MPI_" name "(" arguments ");\n}\n"
}

function add_export(suffix, count_type, displacement_type,    parameters, arguments, full, heat, quick, unused) {
    full = name suffix
    parameters = signature
    if (has("persistent") && has("collective"))
        parameters = parameters ", MPI_Info info"
    if (has("persistent") || has("nonblocking"))
        parameters = parameters ", MPI_Request *request"
    gsub(/COUNT/, count_type, parameters)
    gsub(/DISP/, displacement_type, parameters)
    arguments = names_of(parameters)
    quick = has("quick") && !suffix
    heat = (has("hot") || has("lockless")) && !suffix ? "HOT" : "COLD"

    text["exports"] = text["exports"] " \\\n    X(" full ", " split(arguments, unused, ",") ")"
    if (can_be_checked())
        wrappers = wrappers wrapper("COLD", "checked_", "struct frame *frame, ", full, parameters,
                                    call_lines(1, suffix, arguments))
    if (!has("custom"))
        wrappers = wrappers wrapper(heat, "wrap_", "", full, parameters,
                                    kind == "local" ? local_body(arguments) : recorded_body(suffix, arguments))
    wrappers = wrappers (quick ? quick_functions(parameters, arguments) : "") \
               "ENTRY_POINTS(" full ", (" parameters "), " (quick ? "try_" : "wrap_") full \
               "(" joined("entry_point", arguments) "))\n" \
               (suffix ? narrowing(parameters, arguments) : "") "\n"
    entries = entries "    ENTRY(" full ", " (suffix ? "narrow_" full : "NULL") "),\n"
}

function add_call(    i, flags) {
    if ($1 in taken)
        fail("number " $1 " is taken by " taken[$1])
    taken[$1] = name = $2
    kind = $3
    traits = strict = ""
    flags = "0"
    for (i = 4; i <= NF; i++) {
        if ($i ~ /^strict=/)
            strict = substr($i, 8)
        else if ($i !~ /^(mpi4|custom|hot|quick|lockless)$/)
            flags = flags " | CALL_" toupper($i)
        traits = traits " " $i
    }
    constants = "CALL_KIND_" toupper(kind) ", " flags
    text["calls"] = text["calls"] " \\\n    X(" $1 ", " name ", " constants ")"
    if (kind != "local")
        text["manual"] = text["manual"] (text["manual"] == "" ? "" : ",\n") "MPI_" name
    add_export("", "int", "int")
    if (signature ~ /COUNT|DISP/)
        add_export("_c", "MPI_Count", "MPI_Aint")
}

/^[ \t]*(#|$)/ { next }
/^include / { includes = includes "#include \"" $2 "\"\n"; next }
/^\(/ { signature = checks = before = after = quick_keep = ""; in_signature = 1 }
in_signature {
    in_signature = $0 !~ /\)$/
    gsub(/[()]/, "")
    signature = signature $0
    next
}
$1 == "check" { sub(/^ *check +/, ""); checks = checks $0 "\n"; next }
$1 == "before" { sub(/^ *before +/, ""); before = before $0 "\n"; next }
$1 == "after" { sub(/^ *after +/, ""); after = after $0 "\n"; next }
$1 == "quick-keep" { sub(/^ *quick-keep +/, ""); quick_keep = quick_keep $0 "\n"; next }
$1 == "quick-before" { sub(/^ *quick-before +/, ""); quick_before = $0; next }
$1 == "quick-after" { sub(/^ *quick-after +/, ""); quick_after = $0; next }
$1 ~ /^[0-9]+$/ && NF >= 3 { add_call(); next }
{ fail("this is no list of parameters, hook or call") }

END {
    if (failed)
        exit 1
    if (output == "manual") {
        print text["manual"] "."
        exit
    }
    print "/* Generated from lib/wrap/table. */"
    if (output == "calls")
        print "#define CALL_LIST(X)" text["calls"]
    if (output == "exports")
        print "#define EXPORT_LIST(X)" text["exports"]
    if (output == "wrappers")
        print "#include \"wrap/wrappers.h\"\n" includes "\n" wrappers \
              "const struct backend_entry wrappers[EXPORT_COUNT] = {\n" entries "};"
}
