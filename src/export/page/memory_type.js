// One type: its layout by cache line, its fields, and the lines that touch the chosen one.
import {cacheLine, heated, placeAt, ruler} from "./cache_line.js";
import {hasSamples, memory, profile} from "./data.js";
import {button, byId, element, fill, headingBar, pressedIf, prose, reveal, table} from "./dom.js";
import {baseName, counted, formatBytes, formatCount, formatShare} from "./format.js";
import {byCost, memoryCaption, shownReport} from "./memory_counts.js";
import {COST_HEADINGS, costCells, lineText, linesTable, textCell} from "./memory_lines.js";
import {scopeName} from "./selection.js";
import {change, state} from "./state.js";

const MOST_MEMBERS = 100; // a type with more shows only those that have samples

// What only the whole recording has.
const STATISTICS = [
    ["In doubt", member => member.doubtful],
    ["Loads", member => member.loads.count],
    ["Prefetches", member => member["software-prefetches"].count],
    ["Stores", member => member.stores.count],
    ["Load latency", ({loads}) => loads.latency?.cache ?? loads.latency?.["cache-miss"]],
    ["L1d", member => member.loads["cache-hits"]?.l1d],
    ["Fill buffer", member => member.loads["cache-hits"]?.mhb],
    ["L2", member => member.loads["cache-hits"]?.l2],
    ["L3", member => member.loads["cache-hits"]?.l3],
    ["Local RAM", member => member.loads.ram?.local],
    ["Remote RAM", member => member.loads.ram?.remote],
    ["TLB misses", member => member.loads.tlb?.miss],
];

const memberName = member => (member["is-hole"] ? "hole" : member.name);

function chosenType() {
    const {types} = shownReport();
    return (
        types.find(type => type.name === state.type) ??
        types.find(type => type.samples && !type["is-scalar"]) ??
        types[0]
    );
}

function chosenMember(type) {
    return (
        type.members.find(member => member.offset === state.field) ??
        type.members.reduce((best, member) => (byCost(member, best) < 0 ? member : best))
    );
}

// Without a member, it chooses the type and its dearest field.
export function fieldButton(className, type, member, ...children) {
    const choose = () => {
        change({type: type.name, field: member?.offset ?? null});
        reveal("type");
    };
    return button(className, `${className} ${type.name} ${member?.offset}`, choose, ...children);
}

function drawPiece(type, member, {hottest, chosen}, isFirst) {
    const piece = fieldButton(
        member["is-hole"] ? "bytes hole" : "bytes",
        type,
        member,
        element("span", "mono", `${isFirst ? "" : "… "}${memberName(member)}`),
        isFirst &&
            member.samples > 0 &&
            element("span", "", formatShare(member.samples, shownReport().samples)),
    );
    piece.title = `${memberName(member)}: ${member.size} bytes at ${member.offset}, ${counted(member.samples, "sample")}`;
    return heated(pressedIf(member === chosen, piece), member.samples / hottest);
}

// Lines are cut where most instances have them. Those that lie wholly within one member are drawn as one.
function drawLayout(type, members, marks) {
    const lineSize = memory["line-size"],
        shift = type["line-offset"] ?? 0,
        rows = new Map();
    for (const member of members) {
        const start = shift + member.offset,
            end = start + member.size;
        for (let at = start; at < end;) {
            const line = Math.floor(at / lineSize),
                column = at % lineSize;
            const lines = column ? 1 : Math.max(1, Math.floor((end - at) / lineSize));
            const size = Math.min(end - at, lineSize - column);
            if (!rows.has(line))
                rows.set(line, cacheLine(lines > 1 ? `lines ${line}–${line + lines - 1}` : `line ${line}`));
            rows.get(line).lastChild.append(
                placeAt(drawPiece(type, member, marks, at === start), column, size),
            );
            at += size * lines;
        }
    }
    return element("div", "scroll layout", ruler(), ...rows.values());
}

function drawMembers(type, members, {chosen}) {
    const columns = STATISTICS.filter(
        ([, value]) => shownReport() === memory && members.some(m => value(m) > 0),
    );
    const number = value =>
        element("td", "number", typeof value === "number" ? formatCount(Math.round(value)) : "–");
    const headings = [
        ...COST_HEADINGS,
        ["", "Field"],
        ["number", "Offset"],
        ["number", "Bytes"],
        ...columns.map(([title]) => ["number", title]),
        ["", "Touched most by"],
    ];
    return element(
        "div",
        "scroll",
        table(
            "members",
            headings,
            members.map(member =>
                element(
                    "tr",
                    member.samples ? "" : "muted",
                    ...costCells(member),
                    element(
                        "td",
                        "",
                        pressedIf(
                            member === chosen,
                            fieldButton("link mono", type, member, memberName(member)),
                        ),
                    ),
                    number(member.offset),
                    number(member.size),
                    ...columns.map(([, value]) => number(value(member))),
                    element("td", "mono muted", member.lines[0] && lineText(member.lines[0])),
                ),
            ),
        ),
    );
}

function typeFacts(type) {
    const share = type["line-offset-share"];
    return [
        counted(type.size, "byte"),
        type.file && `declared at ${baseName(type.file)}:${type.line}`,
        type.instances && counted(type.instances, "registered instance"),
        type["working-set"] && `working set about ${formatBytes(type["working-set"])}`,
        share &&
            `${Math.round(100 * share)}% of instances begin at byte ${type["line-offset"]} of a cache line, as drawn`,
    ]
        .filter(Boolean)
        .join(" · ");
}

function drawTouchers(member) {
    const heading = element("h3", "", "Lines that touch ", element("span", "mono", memberName(member)));
    if (!member.lines.length)
        return element(
            "div",
            "touchers",
            heading,
            element("p", "muted", `No sample in ${scopeName()} is on this field.`),
        );
    return element(
        "div",
        "touchers",
        heading,
        linesTable(member.lines, "", textCell),
        hasSamples &&
            !profile.sources &&
            prose("muted", "For the text of these lines, make the page with `--source`."),
    );
}

export function drawType() {
    const type = chosenType();
    byId("type").hidden = !type;
    if (!type) return;
    const chosen = chosenMember(type),
        hottest = type.members.reduce((most, member) => Math.max(most, member.samples), 1);
    const members = type.members.filter(
        member => type.members.length <= MOST_MEMBERS || member.samples || member === chosen,
    );
    const instances = shownReport() === memory && type.instances > 1 ? type.hottest.slice(0, 5) : [];
    fill(
        "type",
        headingBar(element("h2", "mono", type.name), memoryCaption()),
        element("p", "muted", typeFacts(type)),
        drawLayout(type, members, {hottest, chosen}),
        drawTouchers(chosen),
        element("h3", "", members.length < type.members.length ? "Fields that have samples" : "Fields"),
        drawMembers(type, members, {chosen}),
        instances.length > 0 &&
            element(
                "p",
                "muted",
                "Hottest instances: ",
                element(
                    "span",
                    "mono",
                    instances.map(({address, samples}) => `${address} (${formatCount(samples)})`).join(", "),
                ),
            ),
    );
}
