// A function's lines, with their text if the page has it.
import {profile} from "./data.js";
import {element, prose, table} from "./dom.js";
import {shareCell} from "./format.js";
import {chosenEvent, placeSums, shownSamples, totalsByKey} from "./selection.js";

const LINES_AROUND = 3,
    LONGEST_GAP = 12;

export const sourceText = (file, line) => profile?.sources?.get(file)?.lines[line];

// By file, the heaviest first: a map from each line to its weights.
function linesByFile(nodes) {
    const {id, count, file, line} = profile.places,
        files = new Map();
    totalsByKey(nodes, id, count).forEach((total, at) => {
        if (!total) return;
        if (!files.has(file[at]))
            files.set(file[at], {path: profile.files[file[at]], weight: 0, lines: new Map()});
        files.get(file[at]).weight += total;
        files.get(file[at]).lines.set(line[at], {self: placeSums().weights[at], total});
    });
    return [...files.values()].sort((a, b) => b.weight - a.weight);
}

// Those with samples, some around them, and short stretches between them.
function numbersToShow({path, lines}) {
    const sampled = [...lines.keys()].sort((a, b) => a - b),
        numbers = new Set();
    sampled.forEach((line, i) => {
        const last = sampled[i + 1] - line <= LONGEST_GAP ? sampled[i + 1] : line + LINES_AROUND;
        for (let number = line - LINES_AROUND; number <= last; number++) {
            if (lines.has(number) || sourceText(path, number) !== undefined) numbers.add(number);
        }
    });
    return [...numbers];
}

function lineRows(file) {
    const whole = shownSamples().weight,
        hasText = profile.sources?.has(file.path);
    const most = [...file.lines.values()].reduce((weight, line) => Math.max(weight, line.total), 0);
    const cell = weight => (weight ? shareCell(weight, whole) : element("td"));
    return numbersToShow(file).map((number, i, numbers) => {
        const {self, total} = file.lines.get(number) ?? {};
        const row = element(
            "tr",
            hasText && i && numbers[i - 1] !== number - 1 ? "after-gap" : "",
            cell(self),
            cell(chosenEvent().has_callers && total),
            element("td", "number muted", number || "?"),
            element("td", "code", sourceText(file.path, number)),
        );
        row.style.setProperty("--heat", (total ?? 0) / most);
        row.classList.toggle("hottest", total === most);
        return row;
    });
}

function fileNote(path) {
    if (!profile.sources) return null;
    if (!profile.sources.has(path))
        return "This file was not found when the page was made. Say where it is with `--source-dir`.";
    return (
        profile.sources.get(path).is_newer &&
        "This file is newer than the binary, so its lines may have moved."
    );
}

function drawFile(file) {
    const note = fileNote(file.path);
    const headings = [
        ["number", "Self"],
        ["number", "Total"],
        ["number", "Line"],
        ["", ""],
    ];
    return element(
        "div",
        "file",
        element("p", "mono muted path", file.path),
        note && prose("notice", note),
        element("div", "scroll", table("source", headings, lineRows(file))),
    );
}

export function drawLines(nodes) {
    const files = linesByFile(nodes).filter(file => file.path);
    if (!files.length) {
        return [
            prose(
                "muted",
                profile.has_lines
                    ? "This code has no line information. Build it with `-g`, or install its debug symbols."
                    : "This page was made with `--no-lines`.",
            ),
        ];
    }
    return [
        !profile.sources && prose("muted", "For the text of these lines, make the page with `--source`."),
        ...files.map(drawFile),
    ];
}
