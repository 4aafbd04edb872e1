// The bar that says what is chosen, and the command that gives the same figures.
import {profile} from "./data.js";
import {button, byId, element, fill} from "./dom.js";
import {formatCount, formatShare} from "./format.js";
import {titledNameOf} from "./names.js";
import {chosenEvent, hasChoice, isWhole, shownSamples} from "./selection.js";
import {change, state, toSeconds} from "./state.js";

export const NO_CHOICE = {pid: [], tid: [], label: [], time: null, window: null, zoom: []};

function chip(key, cleared, ...children) {
    const made = button("chip", key, () => change(cleared), ...children, element("span", "muted", "✕"));
    made.title = "Take this choice back";
    return made;
}

function listChip(key, noun, texts) {
    const text = texts.length > 3 ? `${texts.length} chosen` : texts.join(", ");
    return texts.length > 0 && chip(key, {[key]: []}, element("span", "", `${noun} ${text}`));
}

const quote = word => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function onRecordingClock(tick, offset) {
    const digits = String(BigInt(profile.start) + BigInt(tick) * BigInt(profile.tick) + offset).padStart(
        10,
        "0",
    );
    return `${digits.slice(0, -9)}.${digits.slice(-9)}`;
}

// The command line takes one label, and has no zoom.
function filterOptions() {
    if (!hasChoice() || state.label.length > 1 || profile.is_filtered) return "";
    return [
        profile.events.length > 1 && `-e ${quote(chosenEvent().name)}`,
        state.pid.length && `--pid ${state.pid}`,
        state.tid.length && `--tid ${state.tid}`,
        state.label.length && `--label ${quote(state.label[0])}`,
        state.time && `--time ${onRecordingClock(state.time[0], 0n)},${onRecordingClock(state.time[1], -1n)}`,
    ]
        .filter(Boolean)
        .join(" ");
}

// Two standard errors of a share of one half, which has the largest.
function estimateNote({kept, samples}) {
    const points = 100 * Math.sqrt((1 - kept / samples) / kept);
    return (
        `To stay small, this page keeps ${formatCount(kept)} of these stacks, so shares are estimates, within ` +
        `about ${Number(points.toPrecision(1))} percentage points. The command line's figures are exact.`
    );
}

export function drawChoices() {
    const shown = shownSamples(),
        event = chosenEvent(),
        options = filterOptions();
    const all = formatCount(event.samples);
    fill(
        "shown",
        isWhole()
            ? `All ${all} samples`
            : `${formatCount(shown.samples)} of ${all} samples (${formatShare(shown.samples, event.samples)})`,
    );
    fill(
        "chips",
        listChip("pid", "Process", state.pid),
        listChip("tid", "Thread", state.tid),
        listChip(
            "label",
            "Label",
            state.label.map(label => label || "(none)"),
        ),
        state.time &&
            chip("time", {time: null}, element("span", "", `${state.time.map(toSeconds).join(" to ")} s`)),
        state.zoom.length > 0 &&
            chip("zoom", {zoom: []}, "Zoom", titledNameOf(profile.functions[state.zoom.at(-1)])),
    );
    fill("command", options && "The same choice at the prompt: ", options && element("code", "", options));
    fill("estimate", shown.kept < shown.samples && estimateNote(shown));
    byId("clear").disabled = isWhole() && !state.window;
    if (byId("search").value !== state.search) byId("search").value = state.search;
}

export function setUpChoices() {
    byId("choices").hidden = false;
    byId("clear").onclick = () => change(NO_CHOICE);
    byId("search").oninput = ({target}) =>
        change({search: target.value}, Boolean(state.search && target.value));
}
