// The memory report, counted again for the samples that are chosen.
import {functionOfSample, hasSamples, memory, profile, sampleAt} from "./data.js";
import {counted} from "./format.js";
import {SELECTION_KEYS, chosenSpan, isTrackChosen, isWhole, scopeName, zoomMarks} from "./selection.js";
import {dependingOn} from "./state.js";

export const WAITING = "memory-bound";

// A report that measures time counts only the timer's samples. Any other adds its events up, such as loads
// and stores.
function isCounted(track) {
    const {time_scale: scale, unit} = profile.events[track.event];
    return isTrackChosen(track) && (memory.measures !== "time" || (scale && unit !== "events"));
}

// A sample's tag is 0 if it is on no line of the report, and else 2 * outcome + 1, plus 1 if it waited.
// A timer's samples are shared out by the CPU time that they stand for, as in the report.
function countTags() {
    const {stack, tag, count, weight} = profile.samples,
        marks = zoomMarks();
    const parts = memory.measures === "time" ? weight : count,
        sums = new Float64Array(2 * profile.outcomes.length + 1);
    let samples = 0;
    for (const track of profile.tracks.filter(isCounted)) {
        const [first, end] = chosenSpan().map(tick => sampleAt(track, tick));
        for (let i = first; i < end; i++) {
            sums[tag[i]] += marks[stack[i]] * parts[i];
            samples += marks[stack[i]] * count[i];
        }
    }
    const step = sums.reduce((a, b) => a + b) / samples || 1;
    let until = 0;
    return sums.map(sum => {
        const from = Math.round(until / step);
        until += sum;
        return Math.round(until / step) - from;
    });
}

const emptied = part => ({...part, samples: 0, [WAITING]: memory[WAITING] === null ? null : 0, lines: []});

function addLine(part, line) {
    part.samples += line.samples;
    if (part[WAITING] !== null) part[WAITING] += line[WAITING];
}

export const byCost = (a, b) => b[WAITING] - a[WAITING] || b.samples - a.samples;

function recount() {
    const counts = countTags(),
        report = {...emptied(memory), unplaced: []};
    const types = new Map(
        memory.types.map(type => [type.name, {...emptied(type), members: type.members.map(emptied)}]),
    );
    profile.outcomes.forEach((outcome, i) => {
        const waiting = counts[2 * i + 2],
            samples = counts[2 * i + 1] + waiting;
        const line = {...outcome, samples, [WAITING]: report[WAITING] === null ? null : waiting};
        const type = types.get(outcome.type),
            member = samples && type?.members.find(m => m.offset === outcome.offset);
        [report, type, member].filter(Boolean).forEach(part => addLine(part, line));
        if (member || (samples && outcome.cause)) (member ? member.lines : report.unplaced).push(line);
    });
    report.samples += counts[0];
    report.types = [...types.values()].sort(byCost);
    for (const lines of [
        report.unplaced,
        ...report.types.flatMap(type => type.members.map(member => member.lines)),
    ])
        lines.sort((a, b) => b.samples - a.samples);
    return report;
}

// It is `memory` itself if nothing is chosen.
export const shownReport = dependingOn(SELECTION_KEYS, () => (hasSamples && !isWhole() ? recount() : memory));

export const memoryCaption = () => `Shares of ${scopeName()}: ${counted(shownReport().samples, "sample")}`;

const lineKey = line => JSON.stringify([line.function, line["inlined-into"], line.file, line.line || 0]);

// Which of the profile's functions ran a source line, as the samples on that line tell.
const functionsOfLines = dependingOn([], () => {
    const functions = [];
    profile.samples.tag.forEach((tag, i) => {
        if (tag) functions[(tag - 1) >> 1] ??= functionOfSample(i);
    });
    return new Map(functions.flatMap((fn, i) => [[lineKey(profile.outcomes[i]), fn]]));
});

export const functionOfLine = line => (hasSamples ? functionsOfLines().get(lineKey(line)) : undefined);
