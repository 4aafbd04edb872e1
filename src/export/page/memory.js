// The memory report's answer: the types and fields that cost most, what to change, and how it was measured.
import {memory} from "./data.js";
import {button, byId, element, fill, headingBar, prose, table, withTitle} from "./dom.js";
import {counted, formatBytes, formatCount, formatShare} from "./format.js";
import {WAITING, byCost, memoryCaption, shownReport} from "./memory_counts.js";
import {COST_HEADINGS, costCells, lineText, linesTable} from "./memory_lines.js";
import {drawSharing} from "./memory_sharing.js";
import {drawType, fieldButton} from "./memory_type.js";
import {nameOf} from "./names.js";
import {SELECTION_KEYS, scopeName} from "./selection.js";
import {change, dependingOn, state} from "./state.js";

const FEWEST_SAMPLES = 50,
    USUAL_TYPES = 10,
    FIELDS_OF_A_TYPE = 4,
    UNPLACED_LINES = 8;

// A selection has the reservations of the whole report's verdict.
function verdict(report) {
    const whole = byId("memory-data").dataset.verdict.trim(),
        [statement] = whole.split(":");
    if (report === memory) return whole;
    if (report.samples < FEWEST_SAMPLES || !statement.includes("%"))
        return `There are ${formatCount(report.samples)} samples in ${scopeName()}.`;
    const share = `${((100 * report[WAITING]) / report.samples).toFixed(0)}%`;
    return `${statement.replace(/\d+%/, share).replace(/\.$/, "")}, in ${scopeName()}.`;
}

const isNotable = part => 200 * part.samples >= shownReport().samples;

function typeRows(type) {
    const toucher = member =>
        element("td", "mono muted optional", member?.lines[0] && lineText(member.lines[0]));
    const fields = type["is-scalar"] ? [] : type.members.filter(isNotable);
    const name = withTitle(type.name, fieldButton("link mono", type, null, nameOf({name: type.name})));
    return [
        element(
            "tr",
            "type",
            ...costCells(type),
            element("td", "", name),
            element("td", "number optional", type["working-set"] > 0 && formatBytes(type["working-set"])),
            toucher((type["is-scalar"] && type.members[0]) || null),
        ),
        ...fields
            .filter(member => member.samples)
            .sort(byCost)
            .slice(0, FIELDS_OF_A_TYPE)
            .map(member =>
                element(
                    "tr",
                    "field",
                    ...costCells(member),
                    element(
                        "td",
                        "",
                        fieldButton("link mono", type, member, element("span", "", `.${member.name}`)),
                    ),
                    element("td", "optional"),
                    toucher(member),
                ),
            ),
    ];
}

function whyNoTypes(report) {
    if (report !== memory) return `No sample in ${scopeName()} is on a field.`;
    return report.samples
        ? "No sample is on a field. Types come from debug information: build the program with `-g`."
        : "The program ended too soon, or only waited. Let it run longer, or sample more often with `-F`.";
}

function drawCosts() {
    const report = shownReport(),
        types = report.types.filter(type => type.samples || report === memory);
    const headings = [
        ...COST_HEADINGS,
        ["", "Type and field"],
        ["number optional working-set", "Working set"],
        ["optional", "Touched most by"],
    ];
    const notable = types.filter(type => type.instances || isNotable(type)).slice(0, USUAL_TYPES);
    const listed = [...new Set([...notable, ...types])].slice(0, notable.length + state.types);
    const more = types.length - listed.length;
    fill(
        "costs",
        headingBar("Types and fields", memoryCaption()),
        element("p", "verdict", verdict(report)),
        !types.some(type => type.samples) && prose("notice", whyNoTypes(report)),
        listed.length > 0 && table("fixed", headings, listed.flatMap(typeRows)),
        more > 0 && button("", "more", () => change({types: state.types + 50}), counted(more, "more type")),
    );
}

function drawOneAdvice(advice) {
    const [low, high] = [advice.saving.low, advice.saving.high].map(share => `${(100 * share).toFixed(0)}%`);
    const code = element("pre", "code", advice.declaration);
    // Where the clipboard is refused, the text is at least selected.
    const copy = () => {
        getSelection().selectAllChildren(code);
        navigator.clipboard?.writeText(advice.declaration).catch(() => {});
    };
    return element(
        "div",
        "advice",
        element(
            "div",
            "",
            element(
                "h3",
                "",
                `${advice.kind[0].toUpperCase()}${advice.kind.slice(1)} `,
                element("span", "mono", advice.type),
                `, to save ${low} to ${high} of the time`,
            ),
            element("p", "evidence", advice.evidence),
            button("", `copy ${advice.type}`, copy, "Copy declaration"),
        ),
        code,
    );
}

function drawAdvice() {
    const advice = memory.advice.filter(
        ({type}) =>
            shownReport() === memory ||
            shownReport().types.some(other => other.type === type && other.samples),
    );
    byId("advice").hidden = !advice.length;
    fill(
        "advice",
        headingBar("Advice", "Savings are shares of the whole recording"),
        ...advice.map(drawOneAdvice),
    );
}

function drawFates() {
    const causes = memory["unattributed-by-cause"];
    const fates = [
        ["on a field, address from hardware", memory.origins.hardware, "#c9303c"],
        ["on a field, reconstructed", memory.origins.reconstructed, "#e0622d"],
        ["on a field, inferred", memory.origins.inferred, "#f0b34f"],
        ["no type or instance there", causes.unregistered, "#6f8fb5"],
        ["field in doubt", causes.unresolved, "#8d96a1"],
        ["no access to the program's data", causes["no-access"], "#c5cbd3"],
    ].filter(([, count]) => count > 0);
    const swatch = (colour, flex) =>
        Object.assign(element("i"), {style: `background: ${colour}; flex: ${flex}`});
    return [
        element("div", "fates", ...fates.map(([, count, colour]) => swatch(colour, count))),
        element(
            "div",
            "legend",
            ...fates.map(([name, count, colour]) =>
                element("span", "", swatch(colour, "none"), `${formatShare(count, memory.samples)} ${name}`),
            ),
        ),
    ];
}

function drawMethod() {
    const unplaced = shownReport().unplaced.slice(0, UNPLACED_LINES);
    const whole = `Shares of the whole recording: ${counted(memory.samples, "sample")}, ${formatCount(memory.lost)} lost`;
    fill(
        "method",
        headingBar("Where the samples went", whole),
        ...drawFates(),
        element("p", "muted", `Method: ${memory.method}. ${byId("memory-data").dataset.meaning}`),
        ...memory.warnings.map(warning => prose("notice", warning)),
        unplaced.length > 0 &&
            headingBar(element("h3", "", "Accesses that are on no field"), memoryCaption()),
        unplaced.length > 0 && linesTable(unplaced, "Cause", line => element("td", "", line.cause)),
    );
}

export const drawMemory = dependingOn(
    [...SELECTION_KEYS, "type", "field", "types", "shared", "function"],
    () => {
        byId("memory").hidden = false;
        drawCosts();
        drawAdvice();
        drawSharing();
        drawType();
        drawMethod();
    },
);
