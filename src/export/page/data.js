// The recording, as page_json.c and page_columns.c wrote it.
import {byId} from "./dom.js";

const CODE_KINDS = ["command", "program", "library", "kernel"];
const TRACK_KINDS = ["samples", "running", "lost", "throttled"];

async function inflate(base64) {
    const text = atob(base64),
        packed = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
    const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
    return new Uint8Array(await new Response(stream).arrayBuffer());
}

// Gives a function that fills an array with the next LEB128 numbers.
function columnReader(bytes) {
    let position = 0;
    return (column, first = 0) => {
        let at = position;
        for (let i = first; i < column.length; i++) {
            let value = 0,
                scale = 1;
            for (; bytes[at] > 127; scale *= 128) value += (bytes[at++] - 128) * scale;
            column[i] = value + bytes[at++] * scale;
        }
        position = at;
        return column;
    };
}

// A node is a line under a chain of callers. They are in preorder, so all that node i calls lies between
// i and end[i].
function readNodes(read, count, places) {
    const parent = read(new Int32Array(count), 1),
        place = read(new Int32Array(count), 1);
    const end = new Int32Array(count).fill(count),
        fn = new Int32Array(count).fill(-1);
    for (let i = 1; i < count; i++) {
        let caller = i - 1;
        for (let steps = parent[i]; steps > 0; steps--) {
            end[caller] = i;
            caller = parent[caller];
        }
        parent[i] = caller;
        fn[i] = places.fn[place[i]];
    }
    return {count, parent, place, end, fn};
}

// The stacks that samples had are far fewer than the nodes, and sums by them stay in the CPU's cache. Gives
// the node of each, and turns `sampled` from nodes into stacks.
function numberStacks(sampled, nodeCount) {
    const stackOfNode = new Int32Array(nodeCount),
        nodes = [];
    for (let i = 0; i < sampled.length; i++) stackOfNode[sampled[i]] = 1;
    for (let node = 0; node < nodeCount; node++) {
        if (stackOfNode[node]) stackOfNode[node] = nodes.push(node) - 1;
    }
    for (let i = 0; i < sampled.length; i++) sampled[i] = stackOfNode[sampled[i]];
    return Int32Array.from(nodes);
}

// A track is the samples from `first` up to `end`: those of one event, thread and label, in time order.
function readSamples(read, json, threads) {
    let length = 0;
    const tracks = json.tracks.map(([kind, event, thread, label, count]) => ({
        kind: TRACK_KINDS[kind],
        event,
        thread: threads[thread],
        label,
        first: length,
        end: (length += count),
    }));
    const [tick, stack, tag, count] = [0, 1, 2, 3].map(() => read(new Int32Array(length)));
    const weight = read(new Float64Array(length));
    for (const track of tracks) {
        track.weight = weight[track.first];
        for (let i = track.first + 1; i < track.end; i++) {
            tick[i] += tick[i - 1];
            track.weight += weight[i];
        }
    }
    return {tracks, samples: {tick, stack, tag, count, weight}, stacks: numberStacks(stack, json.nodes)};
}

async function readProfile(json) {
    const read = columnReader(await inflate(byId("profile-columns").textContent));
    const [fn, file, line] = [0, 1, 2].map(() => read(new Int32Array(json.places)));
    const functions = json.functions.map(([name, module, kind, hasName, isInlined], id) => ({
        id,
        name,
        module,
        kind: CODE_KINDS[kind],
        hasName,
        isInlined,
    }));
    const places = {
        count: json.places,
        id: fn.map((_, i) => i),
        fn,
        file,
        line,
        module: fn.map(id => functions[id].module),
    };
    const threads = json.threads.map(([pid, tid, name, start, end]) => ({pid, tid, name, start, end}));
    const nodes = readNodes(read, json.nodes, places);
    return {
        ...json,
        ...readSamples(read, json, threads),
        functions,
        places,
        nodes,
        threads,
        ticks: Math.floor(json.duration / json.tick) + 1,
        labels: json.labels.map(label => label.split(" > ")), // the regions, from the outermost in
        sources: json.sources && new Map(json.sources.map(source => [source.file, source])),
    };
}

const readJson = id => byId(id) && JSON.parse(byId(id).textContent);

// Either may be null.
export const memory = readJson("memory-data");
export const profile = byId("profile-data") && (await readProfile(readJson("profile-data")));

export const hasSamples = Boolean(profile?.events.length);

// The function that a sample was taken in.
export const functionOfSample = i =>
    profile.functions[profile.nodes.fn[profile.stacks[profile.samples.stack[i]]]];

// The first sample of the track that is not before `tick`.
export function sampleAt(track, tick) {
    let low = track.first,
        high = track.end;
    while (low < high) {
        const middle = (low + high) >> 1;
        if (profile.samples.tick[middle] < tick) low = middle + 1;
        else high = middle;
    }
    return low;
}
