// The boxes of the flame graph, row by row. A box is one function under one chain of callers or, when the
// graph is inverted, above one chain of callees. Rows are worked out only when they come into view.
import {profile} from "./data.js";
import {shownSamples} from "./selection.js";
import {state} from "./state.js";

let scratch;

// A box holds `nodes`, each with the weight of the node, or if inverted of the leaf, in `origins`.
// This lists those of the next row.
function listNext(box, {leaves, totalSamples}) {
    const {parent, end} = profile.nodes,
        {nodes, origins} = scratch;
    let length = 0;
    if (state.invert && !box.parent) {
        for (nodes.set(leaves); length < leaves.length; length++) origins[length] = length;
    } else if (state.invert) {
        for (let i = 0; i < box.nodes.length; i++) {
            origins[length] = box.origins[i];
            length += (nodes[length] = parent[box.nodes[i]]) > 0;
        }
    } else {
        for (let i = 0; i < box.nodes.length; i++) {
            for (let node = box.nodes[i] + 1, last = end[box.nodes[i]]; node < last; node = end[node]) {
                nodes[length] = origins[length] = node;
                length += totalSamples[node] > 0;
            }
        }
    }
    return length;
}

// Leaves each function's weight and number of nodes in the scratch arrays.
function sumByFunction(length, weights) {
    const {fn} = profile.nodes,
        {nodes, origins, sums, sizes} = scratch,
        ids = [];
    for (let i = 0; i < length; i++) {
        const id = fn[nodes[i]];
        if (!sizes[id]++) ids.push(id);
        sums[id] += weights[origins[i]];
    }
    return ids;
}

function dealOut(length, samples) {
    const {fn} = profile.nodes,
        {nodes, origins, boxes} = scratch;
    for (let i = 0; i < length; i++) {
        const box = boxes[fn[nodes[i]]];
        if (box) {
            box.nodes[box.filled] = nodes[i];
            box.origins[box.filled++] = origins[i];
            box.samples += samples[origins[i]];
        }
    }
}

// Those that weigh less than `least` become one box without a function, after the others.
function childrenOf(parent, least) {
    const shown = shownSamples(),
        {sums, sizes, boxes} = scratch;
    const length = listNext(parent, shown),
        ids = sumByFunction(length, state.invert ? shown.self : shown.total);
    const children = [],
        rest = {parent, depth: parent.depth + 1, weight: 0, functions: 0};
    for (const id of ids) {
        if (sums[id] >= least) {
            children.push(
                (boxes[id] = {
                    fn: profile.functions[id],
                    parent,
                    depth: rest.depth,
                    weight: sums[id],
                    samples: 0,
                    nodes: new Int32Array(sizes[id]),
                    origins: new Int32Array(sizes[id]),
                    filled: 0,
                }),
            );
        } else {
            rest.weight += sums[id];
            rest.functions++;
        }
    }
    dealOut(length, state.invert ? shown.selfSamples : shown.totalSamples);
    for (const id of ids) {
        sums[id] = sizes[id] = 0;
        boxes[id] = null;
    }
    children.sort((a, b) => (a.fn.name > b.fn.name) - (a.fn.name < b.fn.name) || a.fn.id - b.fn.id);
    if (rest.weight >= least) children.push(rest);
    children.reduce((start, child) => (child.start = start) + child.weight, parent.start);
    return children;
}

// `narrowest` is a fraction of the graph's width.
export function newGraph(narrowest) {
    const {weight, samples} = shownSamples(),
        size = profile.functions.length;
    scratch ??= {
        nodes: new Int32Array(profile.nodes.count),
        origins: new Int32Array(profile.nodes.count),
        sums: new Float64Array(size),
        sizes: new Int32Array(size),
        boxes: new Array(size).fill(null),
    };
    const root = {depth: 0, start: 0, weight, samples, nodes: new Int32Array(1)};
    return {rows: [[root]], least: narrowest * weight, isComplete: !weight};
}

export function growGraph(graph, rowCount) {
    while (!graph.isComplete && graph.rows.length < rowCount) {
        const row = graph.rows.at(-1).flatMap(box => (box.nodes ? childrenOf(box, graph.least) : []));
        graph.isComplete = row.length === 0;
        if (row.length) graph.rows.push(row);
    }
}

export function pathOf(box) {
    const path = [];
    for (let at = box; at.parent; at = at.parent) path.push(at.fn.id);
    return path.reverse();
}
