// What is shown. It lives in the URL, and every control is drawn from it, so the two cannot disagree.
import {hasSamples, memory, profile} from "./data.js";

export const state = {};
let onChange;

export const toSeconds = tick => Number(((tick * profile.tick) / 1e9).toFixed(9));
export const toTick = seconds =>
    Math.max(0, Math.min(profile.ticks, Math.round((seconds * 1e9) / profile.tick)));

// Each kind of value has `read`, from all the texts under its key, and `write`, back to them. `read` drops
// what this page does not have, and gives the default for no text.
const oneOf = (...choices) => ({
    read: ([text]) => (choices.includes(text) ? text : choices[0]),
    write: value => [value],
});
const flag = {read: ([text]) => text === "1", write: () => ["1"]};
const limit = least => ({
    read: ([text]) => Math.min(Math.max(parseInt(text) || 0, least), 5000),
    write: n => [n],
});
const isFunction = id => profile?.functions[id] !== undefined;

const ids = key => ({
    read: ([text]) =>
        [...new Set(text?.split(",").map(Number))].filter(id => profile?.threads.some(t => t[key] === id)),
    write: list => [list.join(",")],
});

// [from, to) in ticks, or null for all.
const span = {
    read([text]) {
        const [from, to] = hasSamples && text ? text.split(",").map(toTick) : [];
        return from < to && to - from < profile.ticks ? [from, to] : null;
    },
    write: ticks => [ticks.map(toSeconds).join(",")],
};

const KINDS = {
    event: {read: ([text]) => (profile?.events[Number(text)] ? Number(text) : 0), write: index => [index]},
    pid: ids("pid"),
    tid: ids("tid"),
    label: {
        read: texts =>
            [...new Set(texts)].filter(text => profile?.labels.some(parts => parts.includes(text))),
        write: labels => labels,
    },
    time: span,
    window: span, // what the lanes show
    lanes: limit(0), // how many more are unfolded
    invert: flag,
    tall: flag,
    zoom: {
        read: ([text]) =>
            text && text.split(".").map(Number).every(isFunction) ? text.split(".").map(Number) : [],
        write: path => [path.join(".")],
    },
    function: {read: ([text]) => (text && isFunction(Number(text)) ? Number(text) : null), write: id => [id]},
    search: {read: ([text]) => text ?? "", write: text => [text]},
    by: oneOf("function", "module", "file"),
    sort: oneOf("self", "total", "samples", "name"),
    reverse: flag,
    rows: limit(15),
    calls: limit(8),
    type: {
        read: ([text]) => (memory?.types.some(type => type.name === text) ? text : null),
        write: name => [name],
    },
    field: {read: ([text]) => (/^\d+$/.test(text) ? Number(text) : null), write: offset => [offset]},
    types: limit(0), // how many more are listed
    shared: limit(3),
};

function readHash(hash) {
    const parameters = new URLSearchParams(hash.slice(1));
    for (const [key, kind] of Object.entries(KINDS)) state[key] = kind.read(parameters.getAll(key));
}

function hashOf(values) {
    const parameters = new URLSearchParams();
    for (const [key, kind] of Object.entries(KINDS)) {
        if (JSON.stringify(values[key]) !== JSON.stringify(kind.read([])))
            kind.write(values[key]).forEach(text => parameters.append(key, text));
    }
    return `#${parameters}`.replaceAll("%2C", ",");
}

function remember(hash, amends) {
    try {
        history[amends ? "replaceState" : "pushState"](null, "", hash);
    } catch {
        // A sandboxed frame, as in a notebook, has no URL of its own. All else still works there.
    }
}

// With `amends`, Back skips the present view, as it should while a word is being typed.
export function change(changes, amends = false) {
    const before = hashOf(state);
    readHash(hashOf({...state, ...changes}));
    if (hashOf(state) !== before) remember(hashOf(state), amends);
    onChange();
}

export function followUrl(draw) {
    onChange = draw;
    const follow = () => {
        readHash(location.hash);
        draw();
    };
    addEventListener("popstate", follow);
    follow();
}

// A zoom is a chain of callers or of callees, by the graph's direction.
const valueOf = key => (key === "zoom" && state.zoom.length ? [state.invert, state.zoom] : state[key]);

// Gives a function that computes again only when one of `keys` has changed.
export function dependingOn(keys, compute) {
    let known, result;
    return () => {
        const now = JSON.stringify(keys.map(valueOf));
        if (now !== known) [known, result] = [now, compute()];
        return result;
    };
}
