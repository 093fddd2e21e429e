#include "render/html/html.h"

/* In pieces, since C promises string literals of no more than 4095 bytes. */
static const char page[] =
    ":root{color-scheme:light dark;--paper:#fff;--ink:#1c2127;--faint:#5b6570;--rule:#d8dde3;"
    "--panel:#f4f6f8;--error:#b3261e;--warning:#8a5a00;--note:#1f6496;--mark:#fdeceb}\n"
    "@media(prefers-color-scheme:dark){:root{--paper:#15181c;--ink:#e3e7eb;--faint:#9aa5b1;"
    "--rule:#39414a;--panel:#1f242a;--error:#ff8a80;--warning:#f0b849;--note:#7fbdf0;"
    "--mark:#3d2321}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:1040px;margin:0 auto;padding:20px;overflow-wrap:anywhere}\n"
    "h1{font-size:22px;margin:0}\n"
    "h2{font-size:17px;margin:32px 0 6px;border-bottom:1px solid var(--rule)}\n"
    "h3{font-size:15px;margin:16px 0 4px}\n"
    "p{margin:6px 0}\n"
    "code,pre,td{font:13px/1.5 ui-monospace,monospace}\n"
    "summary{cursor:pointer}\n"
    ".aside,th,.axis{color:var(--faint);font-size:13px;font-weight:400}\n"
    ".scroll{overflow-x:auto;margin:6px 0}\n"
    "table{border-collapse:collapse}\n"
    "td,th{text-align:left;vertical-align:top;padding:2px 18px 2px 0;overflow-wrap:break-word}\n"
    "section>.scroll td{border-top:1px solid var(--rule)}\n"
    ".number{text-align:right;white-space:nowrap}td:first-child:not(.wide){white-space:nowrap}\n"
    ".wide{color:var(--faint)}\n"
    ".key{white-space:nowrap;font-size:13px;margin-right:14px}\n"
    ".key i{display:inline-block;width:11px;height:11px;margin-right:5px;border-radius:2px}\n"
    ".rows{display:grid;grid-template-columns:fit-content(30%) minmax(0,1fr);gap:3px 12px;"
    "align-items:center;margin:8px 0}\n"
    ".label{font-size:13px}\n";

static const char findings[] =
    ".error{--tone:var(--error)}.warning{--tone:var(--warning)}.note{--tone:var(--note)}\n"
    ".finding{border-left:4px solid var(--tone);background:var(--panel);padding:10px 16px;"
    "margin:10px 0;border-radius:0 6px 6px 0}\n"
    ".finding summary .aside{white-space:nowrap}\n"
    ".severity{color:var(--tone);font-weight:700}\n"
    ".site{margin:10px 0;font-size:14px}\n"
    "pre{margin:4px 0;background:var(--paper);border:1px solid var(--rule);overflow-x:auto}\n"
    "pre span{display:block;min-width:max-content}\n"
    "pre i{display:inline-block;width:6ch;margin-right:2ch;text-align:right;font-style:normal;"
    "color:var(--faint);user-select:none}\n"
    ".here{background:var(--mark)}.near{color:var(--faint)}\n"
    ".file{margin:14px 0}.file figcaption code{margin-right:14px}\n"
    ".file svg{width:100%;height:16px;background:var(--paper);outline:1px solid var(--rule)}\n"
    ".axis{display:flex;justify-content:space-between}\n"
    ".written{fill:#4c8dc4;background:#4c8dc4}.lost{fill:#d93025;background:#d93025}\n"
    ".overlap{fill:#e69f00;background:#e69f00}.gap{fill:#8d97a1;background:#8d97a1}\n";

static const char pictures[] =
    ".graph{width:100%;font:13px ui-monospace,monospace;fill:var(--ink)}\n"
    ".node rect{fill:var(--panel);stroke:var(--faint)}\n"
    ".node.blamed rect{fill:var(--mark);stroke:var(--error);stroke-width:2}\n"
    ".node text{text-anchor:middle}.ranks{font-weight:700}.place{fill:var(--faint)}\n"
    ".edge path{fill:none;stroke:var(--faint);stroke-width:1.6}.any path{stroke-dasharray:5 4}\n"
    ".edge text{font-size:12px;paint-order:stroke;stroke:var(--paper);stroke-width:5}\n"
    ".cycle path{stroke:var(--error)}#head{fill:var(--faint)}#cycle-head{fill:var(--error)}\n"
    ".tree details>:not(summary){margin-left:6px;padding-left:16px;"
    "border-left:1px solid var(--rule)}\n"
    ".tree b{font-size:13px;margin-right:8px}.tree span{display:inline-block}\n"
    ".tree .leaf,.tree summary{padding-block:2px}#all-frames{margin-top:10px}\n"
    ".strip{display:flex;gap:1px;height:24px;overflow:hidden}\n"
    ".strip span{flex-basis:0;min-width:3px;overflow:hidden;white-space:nowrap;color:#fff;"
    "font-size:11px;line-height:24px;text-align:center}\n"
    ".legend .key{white-space:normal;display:inline-block}\n"
    ".g0{background:#2f6fab}.g1{background:#1d7f62}.g2{background:#7a5aa6}.g3{background:#8c6a12}"
    ".g4{background:#177c8c}.g5{background:#a34f83}.g6{background:#5d7220}"
    ".g7{background:#6b7580}.culprit{box-shadow:inset 0 0 0 3px #ff3b30,inset 0 0 0 4px #fff}\n"
    ".strip span.culprit{min-width:max-content;padding:0 8px}\n"
    ".strip.dense span{font-size:0;min-width:1px;padding:0}.strip.dense .culprit{min-width:3px}\n"
    ".lane{display:flex;flex-direction:row-reverse;gap:4px;overflow-x:auto;padding:3px 0;"
    "background:linear-gradient(var(--rule),var(--rule)) center/100% 1px no-repeat}\n"
    ".lane div{flex:none;max-width:240px;padding:3px 8px;border-radius:5px;font-size:12px;"
    "background:var(--panel);border:1px solid var(--rule)}\n"
    ".lane b,.lane small{display:block}.lane small{color:var(--faint);font-size:11px}\n"
    ".lane .current{background:var(--mark);border-color:var(--error)}\n";

static const char plots[] =
    ".bars{display:grid;grid-template-columns:24% minmax(0,1fr) 9ch 22%;gap:3px 12px;"
    "align-items:center;margin:8px 0}.bars i{display:block;height:14px;min-width:1px}\n"
    ".columns{display:flex;gap:2px;height:160px;border-block:1px solid var(--rule)}\n"
    ".columns div{flex:1;display:flex;flex-direction:column;justify-content:flex-end}\n"
    "#jobs td:not(:last-child){white-space:nowrap}#jobs td{font-size:12px}\n";

void html_style(struct strbuf *out)
{
    strbuf_printf(out, "<style>\n%s%s%s%s</style>\n", page, findings, pictures, plots);
}
