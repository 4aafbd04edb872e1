// Choosing a span of time: by dragging over the lanes, or by typing it.
import {binning} from "./activity.js";
import {profile} from "./data.js";
import {byId, element, fill} from "./dom.js";
import {chosenSpan} from "./selection.js";
import {change, state, toSeconds, toTick} from "./state.js";

const LEAST_DRAG = 3; // pixels; less is a click, which takes the span back

function asPercent(tick) {
    const {from, to} = binning();
    return `${100 * Math.max(0, Math.min(1, (tick - from) / (to - from)))}%`;
}

function showSpan(span) {
    const [from, to] = span ?? chosenSpan();
    byId("lanes").classList.toggle("has-span", Boolean(span));
    byId("lanes").style.cssText = `--from: ${asPercent(from)}; --to: ${asPercent(to)}`;
    byId("from").value = toSeconds(from);
    byId("to").value = toSeconds(to);
}

function drawAxis() {
    const {from, to} = binning(),
        marks = [];
    const power = 10 ** Math.floor(Math.log10(Math.max(1, (to - from) / 6)));
    const step = [1, 2, 5, 10].map(factor => factor * power).find(ticks => 6 * ticks >= to - from);
    for (let tick = Math.ceil(from / step) * step; tick < to - 0.08 * (to - from); tick += step) {
        marks.push(element("span", "", `${toSeconds(tick)} s`));
        marks.at(-1).style.left = asPercent(tick);
    }
    fill("axis", ...marks);
}

export function drawSpan() {
    const isMagnified = state.window && (!state.time || String(state.time) === String(state.window));
    showSpan(state.time);
    drawAxis();
    byId("magnify").disabled = !state.time && !state.window;
    byId("magnify").textContent = isMagnified ? "Show all time" : "Magnify";
    byId("magnify").onclick = () => change({window: isMagnified ? null : state.time});
}

function drag(down) {
    const lanes = byId("lanes"),
        box = down.target.closest(".chart")?.getBoundingClientRect();
    if (!box || down.button) return;
    const {from, to} = binning();
    const tickAt = x => Math.round(from + (to - from) * Math.max(0, Math.min(1, (x - box.left) / box.width)));
    const spanTo = x =>
        Math.abs(x - down.clientX) < LEAST_DRAG ? null : [down.clientX, x].map(tickAt).sort((a, b) => a - b);
    const finish = time => {
        lanes.onpointermove = lanes.onpointerup = lanes.onpointercancel = null;
        change({time});
    };
    lanes.setPointerCapture(down.pointerId);
    lanes.onpointermove = ({clientX}) => showSpan(spanTo(clientX));
    lanes.onpointerup = ({clientX}) => finish(spanTo(clientX));
    lanes.onpointercancel = () => finish(state.time);
}

// An end that is typed past the other one pushes that to the edge of the recording.
function takeTypedSpan({target}) {
    const from = toTick(byId("from").valueAsNumber || 0),
        to = toTick(byId("to").valueAsNumber || Infinity);
    change({time: from < to ? [from, to] : target.id === "from" ? [from, profile.ticks] : [0, to]});
}

export function setUpSpan() {
    byId("lanes").onpointerdown = drag;
    byId("from").onchange = byId("to").onchange = takeTypedSpan;
}
