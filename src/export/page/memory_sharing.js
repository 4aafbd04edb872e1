// The cache lines that threads took from each other.
import {cacheLine, heated, placeAt, ruler} from "./cache_line.js";
import {memory} from "./data.js";
import {button, byId, element, fill, headingBar, table} from "./dom.js";
import {counted, formatCount} from "./format.js";
import {shownReport} from "./memory_counts.js";
import {functionCell} from "./memory_lines.js";
import {fieldButton} from "./memory_type.js";
import {placeCell} from "./ranking.js";
import {isThreadChosen} from "./selection.js";
import {change, state} from "./state.js";

const MOST_ACCESSES = 12;

function fieldOf(access) {
    const type = shownReport().types.find(({name}) => name === access.type);
    return {type, member: type?.members.find(({name}) => name === access.member)};
}

// Accesses that really overlap get rows of their own. One whose width is not known is marked at its first
// byte.
function drawAccess(access) {
    const {type, member} = fieldOf(access),
        name = access.member ?? "no type";
    const label = element("span", "mono", name),
        className = `bytes thin${access.width ? "" : " open-ended"}`;
    const piece = member ? fieldButton(className, type, member, label) : element("div", className, label);
    piece.title =
        `${access.type ?? ""} ${name}: ${access.width ?? "unknown"} bytes at ${access.offset}, ` +
        `${counted(access.reads, "read")}, ${counted(access.writes, "write")}`;
    const width = Math.min(access.width ?? 1, memory["line-size"] - access.offset);
    return placeAt(heated(piece, access.writes ? 1 : 0.1), access.offset, width);
}

function accessTable(accesses) {
    const number = count => element("td", "number", formatCount(count));
    const busiest = new Set(
        [...accesses].sort((a, b) => b.writes - a.writes || b.reads - a.reads).slice(0, MOST_ACCESSES),
    );
    const headings = [
        ...["Thread", "Offset", "Reads", "Writes"].map(title => ["number", title]),
        ["", "Field"],
        ["", "Function"],
        ["", "Line"],
    ];
    return element(
        "div",
        "scroll",
        table(
            "lines",
            headings,
            accesses
                .filter(access => busiest.has(access))
                .map(access =>
                    element(
                        "tr",
                        "",
                        element("td", "number", String(access.thread)),
                        number(access.offset),
                        number(access.reads),
                        number(access.writes),
                        element("td", "mono", access.member),
                        functionCell(access),
                        placeCell("", access.file, access.line),
                    ),
                ),
        ),
    );
}

function drawSharedLine(line) {
    const kinds = [line["false-sharing"] && "false", line["true-sharing"] && "true"].filter(Boolean);
    const types = new Set(line.accesses.map(access => access.type).filter(Boolean));
    const threads = new Set(line.accesses.map(access => access.thread));
    const hits = line["modified-hits"] === null ? "" : ` · ${counted(line["modified-hits"], "modified hit")}`;
    const rows = [...threads].map(thread =>
        cacheLine(
            `thread ${thread}`,
            ...line.accesses.filter(access => access.thread === thread).map(drawAccess),
        ),
    );
    return element(
        "div",
        "shared-line",
        element("strong", line["false-sharing"] ? "bad" : "", `${kinds.join(" and ")} sharing`),
        types.size > 0 && ` in ${[...types].join(", ")}`,
        element("span", "muted", ` · ${line.address} · ${counted(line.samples, "sample")}${hits}`),
        element("div", "scroll", ruler(), ...rows),
        accessTable(line.accesses),
    );
}

// A line belongs to the selection if a chosen thread uses it, in a field that has chosen samples.
function isInSelection(line) {
    return (
        shownReport() === memory ||
        line.accesses.some(
            access =>
                isThreadChosen({pid: line.process < 0 ? state.pid[0] : line.process, tid: access.thread}) &&
                fieldOf(access).member?.samples !== 0,
        )
    );
}

export function drawSharing() {
    const lines = memory.sharing.filter(isInSelection),
        more = lines.length - state.shared;
    byId("sharing").hidden = !lines.length;
    fill(
        "sharing",
        headingBar(
            "Shared cache lines",
            "Red is written, yellow only read. Counts are of the whole recording.",
        ),
        ...lines.slice(0, state.shared).map(drawSharedLine),
        more > 0 && button("", "more", () => change({shared: 4 * state.shared}), `${more} more`),
    );
}
