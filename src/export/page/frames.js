// Drawing the flame graph's boxes. Most are too narrow for a label, and an element for each would be slow.
import {byId, element} from "./dom.js";
import {nameOf} from "./names.js";
import {searchMatches} from "./search.js";
import {shownSamples} from "./selection.js";
import {state} from "./state.js";

export const ROW_HEIGHT = 20; // pixels
const NARROWEST_LABEL = 32;

// From -1 to 1, and the same wherever the function appears.
function shadeOf(fn) {
    fn.hash ??= [...fn.name.slice(0, 200)].reduce(
        (hash, letter) => (hash * 31 + letter.codePointAt(0)) % 1009,
        0,
    );
    return (fn.hash % 21) / 10 - 1;
}

function colourOf({fn, depth}, matches) {
    if (fn && matches?.functions[fn.id]) return "match";
    const kind = fn?.hasName ? fn.kind : fn || !depth ? "unnamed" : "rest";
    return matches || depth < state.zoom.length ? `${kind} dimmed` : kind;
}

function makeFrame(box, colour, hasLabel) {
    const {fn, depth, start, weight} = box,
        whole = shownSamples().weight;
    const frame = element("div", `frame ${colour}`, hasLabel && (fn ? nameOf(fn) : !depth && "all"));
    frame.style.cssText =
        `left: ${(100 * start) / whole}%; width: ${(100 * weight) / whole}%; ` +
        `${state.invert ? "top" : "bottom"}: ${depth * ROW_HEIGHT}px; --shade: ${fn ? shadeOf(fn) : 0}`;
    frame.classList.toggle("inlined", Boolean(fn?.isInlined));
    frame.classList.toggle("chosen", fn?.id === state.function);
    return frame;
}

// One path for each colour.
function makeSlivers(outlines) {
    const picture = byId("slivers").content.firstElementChild.cloneNode(true),
        blank = picture.firstChild;
    for (const [colour, outline] of outlines) {
        const path = picture.appendChild(blank.cloneNode());
        path.setAttribute("class", `slivers ${colour}`);
        path.setAttribute("d", outline);
    }
    return picture;
}

// Into a graph that is `width` pixels wide and `rows` high.
export function drawBoxes(boxes, cursor, width, rows) {
    const frames = new DocumentFragment(),
        outlines = new Map(),
        matches = searchMatches();
    const scale = width / shownSamples().weight;
    for (const box of boxes) {
        const colour = colourOf(box, matches),
            hasLabel = box.weight * scale >= NARROWEST_LABEL;
        if (hasLabel || box === cursor) {
            frames.appendChild(makeFrame(box, colour, hasLabel)).classList.toggle("cursor", box === cursor);
            continue;
        }
        const [left, right] = [box.start, box.start + box.weight].map(weight => Math.round(weight * scale));
        const top = state.invert ? box.depth * ROW_HEIGHT : (rows - box.depth - 1) * ROW_HEIGHT + 1;
        outlines.set(
            colour,
            `${outlines.get(colour) ?? ""}M${left} ${top}H${right - 1}v${ROW_HEIGHT - 1}H${left}Z`,
        );
    }
    frames.prepend(makeSlivers(outlines));
    return frames;
}
