// The source lines behind memory accesses.
import {element, table} from "./dom.js";
import {baseName, shareCell} from "./format.js";
import {WAITING, functionOfLine, shownReport} from "./memory_counts.js";
import {titledNameOf} from "./names.js";
import {functionButton, placeCell} from "./ranking.js";
import {sourceText} from "./source.js";

export const COST_HEADINGS = [
    ["number", "Waiting"],
    ["number", "Samples"],
];

export const costCells = part =>
    [part[WAITING], part.samples].map(count => shareCell(count, shownReport().samples));

export const lineText = line =>
    `${line.function} ${line.file ? `${baseName(line.file)}:${line.line}` : baseName(line.module)}`;

// The button leads to the function of the machine code, which the line may have been inlined into.
export function functionCell(line) {
    const fn = functionOfLine(line),
        name = titledNameOf({name: line.function});
    if (!fn) return element("td", "mono", name);
    const link = functionButton(fn, lineText(line));
    link.replaceChildren(name);
    return element("td", "", link);
}

export function linesTable(lines, lastTitle, lastCell) {
    return element(
        "div",
        "scroll",
        table(
            "lines",
            [...COST_HEADINGS, ["", "Function"], ["", "Line"], ["", lastTitle]],
            lines.map(line =>
                element(
                    "tr",
                    "",
                    ...costCells(line),
                    functionCell(line),
                    placeCell("", line.file, line.line),
                    lastCell(line),
                ),
            ),
        ),
    );
}

export const textCell = line => element("td", "code", sourceText(line.file, line.line)?.trim());
