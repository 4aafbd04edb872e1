// The samples that are chosen, and their sums by stack. Graph, tables and lanes all start from these.
import {profile, sampleAt} from "./data.js";
import {formatWeight} from "./format.js";
import {dependingOn, state} from "./state.js";

const CHOICE_KEYS = ["event", "pid", "tid", "label", "time"];
export const SELECTION_KEYS = [...CHOICE_KEYS, "zoom"];

export const chosenEvent = () => profile.events[state.event];
export const chosenSpan = () => state.time ?? [0, profile.ticks];
export const hasChoice = () =>
    Boolean(state.pid.length || state.tid.length || state.label.length || state.time);
export const isWhole = () => !hasChoice() && !state.zoom.length;

export const isThreadChosen = ({pid, tid}) =>
    (!state.pid.length || state.pid.includes(pid)) && (!state.tid.length || state.tid.includes(tid));

// Whatever its event.
export const isTrackChosen = track =>
    track.kind === "samples" &&
    isThreadChosen(track.thread) &&
    (!state.label.length || profile.labels[track.label].some(part => state.label.includes(part)));

function markStacksFrom(path, marks) {
    const {end, fn} = profile.nodes,
        {stacks} = profile;
    let callers = [0],
        stack = 0;
    for (const id of path) {
        const callees = [];
        for (const caller of callers) {
            for (let node = caller + 1; node < end[caller]; node = end[node]) {
                if (fn[node] === id) callees.push(node);
            }
        }
        callers = callees;
    }
    for (const node of callers) {
        for (; stacks[stack] < end[node]; stack++) marks[stack] = stacks[stack] >= node;
    }
}

function markStacksEndingIn(path, marks) {
    const {parent, fn} = profile.nodes,
        {stacks} = profile;
    for (let stack = 0; stack < stacks.length; stack++) {
        let depth = 0;
        for (let node = stacks[stack]; depth < path.length && fn[node] === path[depth]; node = parent[node])
            depth++;
        marks[stack] = depth === path.length;
    }
}

// For each stack, whether it is in the zoom.
export const zoomMarks = dependingOn(["zoom"], () => {
    const marks = new Uint8Array(profile.stacks.length);
    if (!state.zoom.length) return marks.fill(1);
    (state.invert ? markStacksEndingIn : markStacksFrom)(state.zoom, marks);
    return marks;
});

// Side by side for each stack: its weight, its samples, and how many of those the page has kept.
const [WEIGHT, SAMPLES, KEPT, SUMS] = [0, 1, 2, 3];

function addSamples(sums, first, end) {
    const {stack, count, weight} = profile.samples;
    for (let i = first; i < end; i++) {
        const at = SUMS * stack[i];
        sums[at + WEIGHT] += weight[i];
        sums[at + SAMPLES] += count[i];
        sums[at + KEPT]++;
    }
}

function sumByStack() {
    const sums = new Float64Array(SUMS * profile.stacks.length);
    for (const track of profile.tracks) {
        if (track.event === state.event && isTrackChosen(track))
            addSamples(sums, ...chosenSpan().map(tick => sampleAt(track, tick)));
    }
    return sums;
}

const wholeSums = dependingOn(["event"], sumByStack),
    chosenSums = dependingOn(CHOICE_KEYS, sumByStack);

// A large recording's arrays are made once: collecting them as garbage would stall a click.
const buffers = {};
const buffer = (name, Type, length) => (buffers[name] ??= new Type(length));

// Lists the nodes in which the shown samples were taken, each with its own weight and samples.
function listLeaves(sums, marks) {
    const {stacks} = profile,
        leaves = buffer("leaves", Int32Array, stacks.length);
    const self = buffer("self", Float64Array, stacks.length),
        selfSamples = buffer("own", Float64Array, stacks.length);
    let length = 0,
        kept = 0,
        chosenWeight = 0;
    for (let stack = 0, at = 0; stack < stacks.length; stack++, at += SUMS) {
        chosenWeight += sums[at + WEIGHT];
        if (marks[stack] && sums[at + KEPT]) {
            kept += sums[at + KEPT];
            self[length] = sums[at + WEIGHT];
            selfSamples[length] = sums[at + SAMPLES];
            leaves[length++] = stacks[stack];
        }
    }
    return {leaves: leaves.subarray(0, length), self, selfSamples, kept, chosenWeight};
}

// Also lists, in preorder, the nodes that have samples in or under them.
function addUp({leaves, self, selfSamples}) {
    const {count, parent} = profile.nodes,
        active = buffer("active", Int32Array, count);
    const total = buffer("total", Float64Array, count).fill(0);
    const totalSamples = buffer("samples", Uint32Array, count).fill(0);
    for (let i = 0; i < leaves.length; i++) {
        total[leaves[i]] = self[i];
        totalSamples[leaves[i]] = selfSamples[i];
    }
    let first = count;
    for (let node = count - 1; node > 0; node--) {
        if (totalSamples[node]) {
            total[parent[node]] += total[node];
            totalSamples[parent[node]] += totalSamples[node];
            active[--first] = node;
        }
    }
    return {total, totalSamples, active: active.subarray(first), weight: total[0], samples: totalSamples[0]};
}

// `weight` is that of the zoom, `chosenWeight` that before it, and `kept` the stacks behind the `samples`.
export const shownSamples = dependingOn(SELECTION_KEYS, () => {
    const own = listLeaves(hasChoice() ? chosenSums() : wholeSums(), zoomMarks());
    return {...own, ...addUp(own)};
});

// The own weight and samples of each line.
export const placeSums = dependingOn(SELECTION_KEYS, () => {
    const {leaves, self, selfSamples} = shownSamples(),
        {place} = profile.nodes;
    const weights = new Float64Array(profile.places.count),
        samples = new Float64Array(profile.places.count);
    for (let i = 0; i < leaves.length; i++) {
        weights[place[leaves[i]]] += self[i];
        samples[place[leaves[i]]] += selfSamples[i];
    }
    return {weights, samples};
});

// The total weight of `nodes`, which are in preorder, by the keys of their places, or with `ofCaller` of
// their callers' places. The keys are below `size`. Recursion counts once.
export function totalsByKey(nodes, keys, size, ofCaller = false) {
    const {total} = shownSamples(),
        {end, parent, place} = profile.nodes;
    const totals = new Float64Array(size),
        countedUntil = new Int32Array(size);
    for (let i = 0; i < nodes.length; i++) {
        const node = nodes[i],
            key = keys[place[ofCaller ? parent[node] : node]];
        if (node >= countedUntil[key]) {
            totals[key] += total[node];
            countedUntil[key] = end[node];
        }
    }
    return totals;
}

export const choiceName = () => (hasChoice() ? "the selection" : "the whole recording");
export const scopeName = () => (state.zoom.length ? "the zoom" : choiceName());

export function shareCaption(isExact = false) {
    const {weight, kept, samples} = shownSamples();
    const noun = kept < samples && !isExact ? "Estimated shares" : "Shares";
    return `${noun} of ${scopeName()}: ${formatWeight(chosenEvent(), weight)}`;
}
