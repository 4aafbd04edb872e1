// Drawing the lanes, and choosing among them.
import {binning, clocks, lifeInSpan, shownByBin, weightInSpan, weightsByBin} from "./activity.js";
import {profile} from "./data.js";
import {button, byId, element, fill, prose, withTitle} from "./dom.js";
import {formatCount, formatTime} from "./format.js";
import {laneGroups} from "./lane_list.js";
import {SELECTION_KEYS, chosenEvent, isWhole} from "./selection.js";
import {change, dependingOn, state} from "./state.js";

const MORE_LANES = 50;
const UNIT_TITLES = {samples: "Samples", events: "Events", cycles: "Cycles of latency"};

// Heights are fractions. What is not nothing stays visible.
function outline(heights) {
    let path = "M0 100",
        level = 100;
    heights.forEach((height, bin) => {
        const next = height ? Math.min(96, 100 - 2 * Math.round(50 * Math.min(1, height))) : 100;
        path += next === level ? "" : `H${bin}V${(level = next)}`;
    });
    return `${path}H${heights.length}V100Z`;
}

// The last bin may be cut by the picture's edge.
function chart(layers, life) {
    const {from, to, width} = binning();
    const picture = byId("chart").content.firstElementChild.cloneNode(true);
    const [start, end] = life.map(time => (time / profile.tick - from) / width);
    picture.setAttribute("viewBox", `0 0 ${(to - from) / width} 100`);
    picture.children[0].setAttribute("d", `M${start} 0H${end}V100H${start}Z`);
    layers.forEach((heights, i) => picture.children[i + 1].setAttribute("d", outline(heights)));
    return element("div", "chart", picture);
}

// What a lane looks like whatever is chosen.
function measureLane(lane, clock) {
    const bins = weightsByBin(lane.tracks.filter(clock.has), clock.scale);
    const top = clock.scale && lane.thread ? 1 : Math.max(clock.scale ? 1 : Number.MIN_VALUE, ...bins);
    const tracks = lane.tracks.filter(track => track.kind === "samples" && track.event === state.event);
    return {tracks, heights: bins.map(weight => Math.min(1, weight / top)), weights: weightsByBin(tracks)};
}

const measuredLanes = dependingOn(["event", "window"], () => new WeakMap());

function laneChart(lane, clock) {
    if (!measuredLanes().has(lane)) measuredLanes().set(lane, measureLane(lane, clock));
    const {tracks, heights, weights} = measuredLanes().get(lane),
        shown = !isWhole() && shownByBin(tracks, weights);
    return chart(
        shown ? [heights, heights.map((height, i) => height * shown[i])] : [[], heights],
        lane.thread ? [lane.thread.start, lane.thread.end] : [0, profile.duration],
    );
}

function laneFigures(lane, clock) {
    const weight = weightInSpan(lane.tracks.filter(clock.has));
    if (!clock.scale) return [element("span", "number wide", formatCount(weight))];
    const life =
        lane.thread && lane.id > 0 && profile.has_whole_threads && profile.duration
            ? lifeInSpan(lane.thread)
            : null;
    const on = Math.min(weight * clock.scale, life ?? Infinity);
    return [
        element("span", "number on", formatTime(on)),
        element(
            "span",
            "number off muted",
            life === null ? "" : formatTime(Math.round((life - on) / profile.tick) * profile.tick),
        ),
    ];
}

function laneHead(key, lane) {
    if (lane.isFolded) {
        const unfold = () => change({lanes: state.lanes + MORE_LANES});
        return element("span", "head", button("link", `unfold ${key}`, unfold, `▸ ${lane.name}`));
    }
    const isChosen = state[key].includes(lane.id),
        others = state[key].filter(id => id !== lane.id);
    const title = key === "label" ? lane.name : `${lane.name} ${lane.id}`;
    const box = Object.assign(element("input"), {
        type: "checkbox",
        checked: isChosen,
        ariaLabel: `Include ${title}`,
    });
    box.dataset.key = `include ${key} ${lane.id}`;
    box.onchange = () => change({[key]: isChosen ? others : [...others, lane.id]});
    const chooseOnly = () => change({[key]: isChosen && !others.length ? [] : [lane.id]});
    const name = button(
        "link",
        `${key} ${lane.id}`,
        chooseOnly,
        element("span", "", lane.name),
        key !== "label" && element("span", "muted", String(lane.id)),
    );
    return element("span", "head", box, withTitle(`Show only ${title}`, name));
}

function groupRows({key, title, lanes}) {
    const clock = key === "label" ? clocks().label : clocks().thread;
    const isUserOnly = clock.event?.user_only;
    const heading = element(
        "div",
        "lane heading",
        element("span", "head", title),
        element("span", "gap"),
        !clock.scale && element("span", "number wide", UNIT_TITLES[chosenEvent().unit]),
        clock.scale && element("span", "number", isUserOnly ? "User code" : "On CPU"),
        clock.scale && key === "tid" && element("span", "number", isUserOnly ? "Other" : "Off CPU"),
    );
    return [
        heading,
        ...lanes.map(lane =>
            element(
                "div",
                `lane ${key}`,
                laneHead(key, lane),
                laneChart(lane, clock),
                ...laneFigures(lane, clock),
            ),
        ),
    ];
}

function gapRow(kind) {
    const tracks = profile.tracks.filter(track => track.kind === kind),
        bins = weightsByBin(tracks);
    const top = Math.max(1, ...bins);
    return (
        tracks.length > 0 &&
        element(
            "div",
            "lane bad",
            element("span", "head", kind),
            chart([bins.map(count => count / top)], [0, 0]),
            element("span", "number wide", formatCount(weightInSpan(tracks))),
        )
    );
}

function clockNote({scale, event}) {
    if (!scale)
        return "These samples do not tell when a thread ran. Record with `--switch-events` for time on and off the CPU.";
    if (!event)
        return "A full lane is a thread that is on a CPU all the time. Times are from the context switches.";
    const source = event.unit === "events" ? "estimated from the cycles" : "from the samples";
    return (
        `A full lane is a thread that is on a CPU all the time. Times are ${source}` +
        (event.user_only ? ", which leave the kernel out: other time is waiting or in the kernel." : ".")
    );
}

export const drawLanes = dependingOn([...SELECTION_KEYS, "window", "lanes"], () => {
    fill("lanes", gapRow("lost"), gapRow("throttled"), ...laneGroups().flatMap(groupRows));
    fill("clock", prose("", clockNote(clocks().thread)));
    byId("fold").hidden = !state.lanes;
});

export function setUpLanes() {
    byId("timeline").hidden = false;
    byId("timeline").classList.toggle("timeless", !profile.duration);
    byId("fold").onclick = () => change({lanes: 0});
}
