// The samples that are chosen, and their sums by stack. Graph, tables and lanes all start from these.
import {profile, sampleAt} from "./data.js";
import {formatWeight} from "./format.js";
import {dependingOn, state} from "./state.js";

export const SELECTION_KEYS = ["event", "pid", "tid", "label", "time", "zoom", "invert"];

export const chosenEvent = () => profile.events[state.event];
export const chosenSpan = () => state.time ?? [0, profile.ticks];
export const hasChoice = () => Boolean(state.pid.length || state.tid.length || state.label.length || state.time);
export const isWhole = () => !hasChoice() && !state.zoom.length;

export const isThreadChosen = ({pid, tid}) =>
    (!state.pid.length || state.pid.includes(pid)) && (!state.tid.length || state.tid.includes(tid));

// Whatever its event.
export const isTrackChosen = track => track.kind === "samples" && isThreadChosen(track.thread) &&
    (!state.label.length || profile.labels[track.label].some(part => state.label.includes(part)));

function markStacksFrom(path, marks) {
    const {end, fn} = profile.nodes;
    let callers = [0];
    for (const id of path) {
        const callees = [];
        for (const caller of callers) {
            for (let node = caller + 1; node < end[caller]; node = end[node]) {
                if (fn[node] === id)
                    callees.push(node);
            }
        }
        callers = callees;
    }
    callers.forEach(node => marks.fill(1, node, end[node]));
}

function markStacksEndingIn(path, marks) {
    const {count, parent, fn} = profile.nodes;
    for (let leaf = 1; leaf < count; leaf++) {
        let depth = 0;
        for (let node = leaf; depth < path.length && fn[node] === path[depth]; node = parent[node])
            depth++;
        marks[leaf] = depth === path.length;
    }
}

// For each stack, whether it is in the zoom.
export const zoomMarks = dependingOn(["zoom", "invert"], () => {
    const marks = new Uint8Array(profile.nodes.count);
    (state.invert ? markStacksEndingIn : markStacksFrom)(state.zoom, marks);
    return marks;
});

// A large recording's arrays are made once: collecting them as garbage would stall a click.
const sums = {};

function clearedSums() {
    for (const name of ["self", "total", "selfSamples", "totalSamples"])
        (sums[name] ??= new Float64Array(profile.nodes.count)).fill(0);
    sums.active ??= new Int32Array(profile.nodes.count);
    return {...sums};
}

function addTrack(shown, track, marks) {
    const {node, count, weight} = profile.samples, {self, selfSamples} = shown;
    const [first, end] = chosenSpan().map(tick => sampleAt(track, tick));
    let kept = 0, chosenWeight = 0;
    for (let i = first; i < end; i++) {
        chosenWeight += weight[i];
        if (marks[node[i]]) {
            self[node[i]] += weight[i];
            selfSamples[node[i]] += count[i];
            kept++;
        }
    }
    shown.kept += kept;
    shown.chosenWeight += chosenWeight;
}

// Also lists, in preorder, the nodes that have samples in or under them.
function addUp(shown) {
    const {count, parent} = profile.nodes, {self, total, selfSamples, totalSamples, active} = shown;
    let first = count;
    for (let node = count - 1; node > 0; node--) {
        if (totalSamples[node] += selfSamples[node]) {
            total[parent[node]] += total[node] += self[node];
            totalSamples[parent[node]] += totalSamples[node];
            active[--first] = node;
        }
    }
    Object.assign(shown, {active: active.subarray(first), weight: total[0], samples: totalSamples[0]});
}

// `weight` is that of the zoom, `chosenWeight` that before it, and `kept` the stacks behind the `samples`.
export const shownSamples = dependingOn(SELECTION_KEYS, () => {
    const shown = {...clearedSums(), kept: 0, chosenWeight: 0}, marks = zoomMarks();
    for (const track of profile.tracks) {
        if (track.event === state.event && isTrackChosen(track))
            addTrack(shown, track, marks);
    }
    addUp(shown);
    return shown;
});

// The own weight and samples of each line.
export const placeSums = dependingOn(SELECTION_KEYS, () => {
    const {active, self, selfSamples} = shownSamples(), {place} = profile.nodes;
    const weights = new Float64Array(profile.places.count), samples = new Float64Array(profile.places.count);
    for (let i = 0; i < active.length; i++) {
        weights[place[active[i]]] += self[active[i]];
        samples[place[active[i]]] += selfSamples[active[i]];
    }
    return {weights, samples};
});

// The total weight of `nodes`, which are in preorder, by their keys below `size`. Recursion counts once.
export function totalsByKey(nodes, size, keyOf) {
    const {total} = shownSamples(), {end} = profile.nodes;
    const totals = new Float64Array(size), countedUntil = new Int32Array(size);
    for (let i = 0; i < nodes.length; i++) {
        const node = nodes[i], key = keyOf(node);
        if (node >= countedUntil[key]) {
            totals[key] += total[node];
            countedUntil[key] = end[node];
        }
    }
    return totals;
}

export const scopeName = () => state.zoom.length ? "the zoom" : hasChoice() ? "the selection" : "the whole recording";

export function shareCaption(isExact = false) {
    const {weight, kept, samples} = shownSamples();
    const noun = kept < samples && !isExact ? "Estimated shares" : "Shares";
    return `${noun} of ${scopeName()}: ${formatWeight(chosenEvent(), weight)}`;
}
