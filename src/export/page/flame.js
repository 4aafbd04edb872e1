// The flame graph. Only the rows in view are elements, so that depth costs nothing.
import {growGraph, newGraph, pathOf} from "./boxes.js";
import {profile} from "./data.js";
import {byId, element, fill} from "./dom.js";
import {counted, formatShare} from "./format.js";
import {nameOf} from "./names.js";
import {matchedWeight, searchMatches} from "./search.js";
import {SELECTION_KEYS, hasChoice, scopeName, shareCaption, shownSamples} from "./selection.js";
import {change, dependingOn, state} from "./state.js";

const ROW_HEIGHT = 20, NARROWEST_BOX = 3, NARROWEST_LABEL = 28; // pixels
const ROWS_BEFORE_ZOOM = 3, SPARE_ROWS = 4;

const flame = {graph: null, cursor: null, width: 0, rowsInView: 0, firstRow: 0};
const boxOfFrame = new WeakMap();

// From -1 to 1, and the same wherever the function appears.
function shadeOf(fn) {
    fn.shade ??= [...fn.name.slice(0, 200)].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 1009, 0);
    return fn.shade % 21 / 10 - 1;
}

function classesOf({fn, depth}) {
    const matches = searchMatches(), isMatch = fn && matches?.functions[fn.id];
    return ["frame", !fn ? (depth ? "rest" : "unnamed") : fn.hasName ? fn.kind : "unnamed", isMatch && "match",
            !isMatch && (matches || depth < state.zoom.length) && "dimmed", fn?.isInlined && "inlined",
            fn?.id === state.function && "chosen"].filter(Boolean).join(" ");
}

function makeFrame(box) {
    const whole = shownSamples().weight, width = box.weight / whole;
    const label = width * flame.width >= NARROWEST_LABEL && (box.fn ? nameOf(box.fn) : !box.depth && "all");
    const frame = element("div", classesOf(box), label);
    frame.style.cssText = `left: ${100 * box.start / whole}%; width: ${100 * width}%; ` +
        `${state.invert ? "top" : "bottom"}: ${box.depth * ROW_HEIGHT}px; --shade: ${box.fn ? shadeOf(box.fn) : 0}`;
    frame.classList.toggle("cursor", box === flame.cursor);
    boxOfFrame.set(frame, box);
    return frame;
}

function drawRows() {
    const {graph, firstRow, rowsInView} = flame, frames = new DocumentFragment();
    growGraph(graph, firstRow + rowsInView + SPARE_ROWS);
    for (const row of graph.rows.slice(Math.max(0, firstRow - SPARE_ROWS), firstRow + rowsInView + SPARE_ROWS))
        row.forEach(box => frames.append(makeFrame(box)));
    const rows = Math.max(graph.rows.length + (graph.isComplete ? 0 : rowsInView), firstRow + rowsInView);
    byId("flame").style.height = `${rows * ROW_HEIGHT}px`;
    fill("flame", shownSamples().weight > 0 ? frames : element("p", "muted", `There are no samples in ${scopeName()}.`));
    byId("flame-window").classList.toggle("taller", graph.rows.length > firstRow + rowsInView);
}

// The window scrolls from the root, which is at the bottom unless the graph is inverted.
function scrollToRow(row) {
    flame.firstRow = Math.max(0, row);
    drawRows();
    byId("flame-window").scrollTop = flame.firstRow * ROW_HEIGHT * (state.invert ? 1 : -1);
}

function describe(box) {
    const {weight, chosenWeight} = shownSamples();
    const before = `${formatShare(box.weight, chosenWeight)} of ${hasChoice() ? "the selection" : "the whole recording"}`;
    const parts = [state.zoom.length && `${formatShare(box.weight, weight)} of the zoom`, before,
                   box.nodes ? counted(box.samples, "sample") : `${box.functions} functions, each too narrow to draw`];
    return [element("span", "", parts.filter(Boolean).join(" · ")), box.fn && nameOf(box.fn),
            box.fn && element("span", "module", profile.modules[box.fn.module])];
}

function showDetails(box) {
    const hint = "Callers are below. Click a box, or use the arrow keys and Enter, to zoom.";
    fill("details", ...box ? describe(box) : [hint]);
}

function rebuild() {
    const depth = state.zoom.length, mostRows = Math.max(12, Math.min(30, Math.floor(0.55 * innerHeight / ROW_HEIGHT)));
    flame.width = byId("flame-window").offsetWidth;
    flame.graph = newGraph(NARROWEST_BOX / flame.width);
    growGraph(flame.graph, depth + mostRows);
    flame.cursor = (flame.graph.rows[depth] ?? flame.graph.rows[0])[0];

    // In a zoom the window does not shrink, so that the page stays where it is.
    const rows = flame.graph.rows.length;
    flame.rowsInView = Math.min(mostRows, Math.max(3, rows, depth ? flame.rowsInView : 0));
    byId("flame-window").style.height = `${flame.rowsInView * ROW_HEIGHT}px`;
    byId("flame-window").classList.toggle("inverted", state.invert);
    scrollToRow(Math.min(depth - ROWS_BEFORE_ZOOM, rows - flame.rowsInView));
    showDetails(depth && shownSamples().weight ? flame.cursor : null);
}

const currentGraph = dependingOn(SELECTION_KEYS, rebuild);

export const drawFlame = dependingOn([...SELECTION_KEYS, "search", "function"], () => {
    const before = flame.graph;
    currentGraph();
    if (flame.graph === before)
        drawRows();
    fill("flame-caption", shareCaption());
    fill("matched", searchMatches() && `${formatShare(matchedWeight(), shownSamples().weight)} of ${scopeName()} matches`);
    byId("invert").checked = state.invert;
    byId("reset-zoom").disabled = !state.zoom.length;
});

function zoomTo(box) {
    if (box?.nodes)
        change({zoom: pathOf(box), function: box.fn?.id ?? state.function});
}

function neighbour(box, key) {
    const {rows} = flame.graph, row = rows[box.depth].filter(other => other.nodes);
    if (key === "ArrowLeft" || key === "ArrowRight")
        return row[row.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
    if ((key === "ArrowUp") === state.invert)
        return box.parent;
    growGraph(flame.graph, box.depth + 2);
    return rows[box.depth + 1]?.filter(child => child.parent === box && child.nodes).sort((a, b) => b.weight - a.weight)[0];
}

function takeKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || !/^(Arrow.*|Enter| )$/.test(event.key))
        return;
    event.preventDefault();
    if (event.key === "Enter") {
        zoomTo(flame.cursor);
    } else if (event.key === " ") {
        change({function: flame.cursor.fn?.id ?? null});
    } else {
        const {depth} = flame.cursor = neighbour(flame.cursor, event.key) ?? flame.cursor;
        scrollToRow(Math.min(depth, Math.max(flame.firstRow, depth + 1 - flame.rowsInView)));
        showDetails(flame.cursor);
    }
}

function followScroll({target}) {
    const row = Math.floor(Math.abs(target.scrollTop) / ROW_HEIGHT);
    if (row !== flame.firstRow) {
        flame.firstRow = row;
        drawRows();
    }
}

export function setUpFlame() {
    const view = byId("flame-window"), boxAt = ({target}) => boxOfFrame.get(target.closest(".frame"));
    byId("graph").hidden = false;
    byId("invert").onchange = ({target}) => change({invert: target.checked, zoom: []});
    byId("reset-zoom").onclick = () => change({zoom: []});
    view.onclick = event => zoomTo(boxAt(event));
    view.onmouseover = event => showDetails(boxAt(event));
    view.onmouseleave = () => showDetails(null);
    view.onkeydown = takeKey;
    view.onscroll = followScroll;
    addEventListener("resize", () => view.offsetWidth !== flame.width && rebuild());
}
