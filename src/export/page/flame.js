// The flame graph: scrolling, zooming and its keys. Only the rows in view are drawn, so that depth costs
// nothing.
import {growGraph, newGraph, pathOf} from "./boxes.js";
import {profile} from "./data.js";
import {afterDrawing, byId, element, fill} from "./dom.js";
import {counted, formatShare} from "./format.js";
import {ROW_HEIGHT, drawBoxes} from "./frames.js";
import {nameOf} from "./names.js";
import {matchedWeight, searchMatches} from "./search.js";
import {SELECTION_KEYS, choiceName, scopeName, shareCaption, shownSamples} from "./selection.js";
import {change, dependingOn, state} from "./state.js";

const NARROWEST_BOX = 3; // pixels
const ROWS_BEFORE_ZOOM = 3,
    SPARE_ROWS = 4,
    FULL_HEIGHT_ROWS = 200;

const flame = {graph: null, cursor: null, width: 0, rowsInView: 0, firstRow: 0};

function drawRows() {
    const {graph, firstRow, rowsInView} = flame,
        end = firstRow + rowsInView + SPARE_ROWS;
    growGraph(graph, end);
    const boxes = graph.rows.slice(Math.max(0, firstRow - SPARE_ROWS), end).flat();
    const rows = Math.max(graph.rows.length + (graph.isComplete ? 0 : rowsInView), firstRow + rowsInView);
    byId("flame").style.height = `${rows * ROW_HEIGHT}px`;
    if (shownSamples().weight) fill("flame", drawBoxes(boxes, flame.cursor, flame.width, rows));
    else fill("flame", element("p", "muted", `There are no samples in ${scopeName()}.`));
    byId("flame-window").classList.toggle("taller", graph.rows.length > firstRow + rowsInView);
}

// The window scrolls from the root, which is at the bottom unless the graph is inverted.
function scrollToRow(row) {
    flame.firstRow = Math.max(0, row);
    drawRows();
    afterDrawing(
        () => (byId("flame-window").scrollTop = flame.firstRow * ROW_HEIGHT * (state.invert ? 1 : -1)),
    );
}

function boxAt({clientX, clientY}) {
    const {left, width, top, bottom} = byId("flame").getBoundingClientRect();
    const row = flame.graph.rows[Math.floor((state.invert ? clientY - top : bottom - clientY) / ROW_HEIGHT)];
    const weight = (shownSamples().weight * (clientX - left)) / width;
    return row?.find(box => box.start <= weight && weight < box.start + box.weight);
}

function describe(box) {
    const {weight, chosenWeight} = shownSamples();
    const before = `${formatShare(box.weight, chosenWeight)} of ${choiceName()}`;
    const parts = [
        state.zoom.length && `${formatShare(box.weight, weight)} of the zoom`,
        before,
        box.nodes ? counted(box.samples, "sample") : `${box.functions} functions, each too narrow to draw`,
    ];
    return [
        element("span", "", parts.filter(Boolean).join(" · ")),
        box.fn && nameOf(box.fn),
        box.fn && element("span", "module", profile.modules[box.fn.module]),
    ];
}

function showDetails(box) {
    const hint = "Callers are below. Click a box, or use the arrow keys and Enter, to zoom.";
    const more = flame.graph.rows.length > flame.rowsInView ? " Scroll for more rows." : "";
    fill("details", ...(box ? describe(box) : [hint + more]));
}

// Thin towers are scrolled to, and do not push the page down.
function rowsWorthShowing() {
    const {rows} = flame.graph;
    const lastWide = rows.findLastIndex(row => row.some(box => box.weight > 0.015 * shownSamples().weight));
    return Math.min(rows.length, lastWide + 1 + SPARE_ROWS);
}

function rebuild() {
    const depth = state.zoom.length,
        usualRows = Math.max(12, Math.min(30, Math.floor((0.55 * innerHeight) / ROW_HEIGHT)));
    const mostRows = state.tall ? FULL_HEIGHT_ROWS : usualRows;
    flame.graph = newGraph(NARROWEST_BOX / flame.width);
    growGraph(flame.graph, depth + mostRows + 1);
    flame.cursor = (flame.graph.rows[depth] ?? flame.graph.rows[0])[0];

    // In a zoom the window does not shrink, so that the page stays where it is.
    const rows = state.tall ? flame.graph.rows.length : rowsWorthShowing();
    flame.rowsInView = Math.min(mostRows, Math.max(3, rows, depth ? flame.rowsInView : 0));
    byId("flame-window").style.height = `${flame.rowsInView * ROW_HEIGHT}px`;
    byId("flame-window").classList.toggle("inverted", state.invert);
    byId("tall-choice").hidden = !state.tall && flame.graph.rows.length <= flame.rowsInView;
    scrollToRow(Math.min(depth - ROWS_BEFORE_ZOOM, rows - flame.rowsInView));
    showDetails(depth && shownSamples().weight ? flame.cursor : null);
}

const GRAPH_KEYS = [...SELECTION_KEYS, "invert", "tall"],
    updateGraph = dependingOn(GRAPH_KEYS, rebuild);

export const drawFlame = dependingOn([...GRAPH_KEYS, "search", "function"], () => {
    const before = flame.graph,
        {weight} = shownSamples();
    updateGraph();
    if (flame.graph === before) drawRows();
    fill("flame-caption", shareCaption());
    fill("matched", searchMatches() && `${formatShare(matchedWeight(), weight)} of ${scopeName()} matches`);
    byId("invert").checked = state.invert;
    byId("tall").checked = state.tall;
    byId("reset-zoom").disabled = !state.zoom.length;
});

function zoomTo(box) {
    if (box?.nodes) change({zoom: pathOf(box), function: box.fn?.id ?? state.function});
}

function neighbour(box, key) {
    const {rows} = flame.graph,
        row = rows[box.depth].filter(other => other.nodes);
    if (key === "ArrowLeft" || key === "ArrowRight")
        return row[row.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
    if ((key === "ArrowUp") === state.invert) return box.parent;
    growGraph(flame.graph, box.depth + 2);
    return rows[box.depth + 1]
        ?.filter(child => child.parent === box && child.nodes)
        .sort((a, b) => b.weight - a.weight)[0];
}

function takeKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || !/^(Arrow.*|Enter| )$/.test(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") {
        zoomTo(flame.cursor);
    } else if (event.key === " ") {
        change({function: flame.cursor.fn?.id ?? null});
    } else {
        const {depth} = (flame.cursor = neighbour(flame.cursor, event.key) ?? flame.cursor);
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

function followWidth() {
    if (flame.width !== byId("flame").offsetWidth) {
        flame.width = byId("flame").offsetWidth;
        rebuild();
    }
}

export function setUpFlame() {
    const view = byId("flame-window");
    byId("graph").hidden = false;
    flame.width = byId("flame").offsetWidth;
    byId("invert").onchange = ({target}) => change({invert: target.checked, zoom: []});
    byId("tall").onchange = ({target}) => change({tall: target.checked});
    byId("reset-zoom").onclick = () => change({zoom: []});
    view.onclick = event => zoomTo(boxAt(event));
    view.onmousemove = event => showDetails(boxAt(event));
    view.onmouseleave = () => showDetails(null);
    view.onkeydown = takeKey;
    view.onscroll = followScroll;
    addEventListener("resize", followWidth);
}
