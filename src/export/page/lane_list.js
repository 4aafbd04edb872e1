// Which lanes there are: those of processes, threads and labels. The quiet ones are folded into one.
import {profile} from "./data.js";
import {formatCount} from "./format.js";
import {dependingOn, state} from "./state.js";

const IDLE = 0.01; // of the busiest lane
const USUAL_LANES = {pid: 6, tid: 16, label: 8};
const PLURALS = {pid: "processes", tid: "threads", label: "labels"};

function addTo(lanes, id, describe) {
    if (!lanes.has(id)) lanes.set(id, {id, tracks: [], weight: 0, ...describe()});
    return lanes.get(id);
}

// A page that was made with filters does not know that a thread without samples was idle.
const allLanes = dependingOn(["event"], () => {
    const lanes = {pid: new Map(), tid: new Map(), label: new Map()};
    const names = new Map(profile.threads.map(thread => [thread.tid, thread.name]));
    const lanesOf = thread => [
        addTo(lanes.pid, thread.pid, () => ({name: names.get(thread.pid) ?? thread.name})),
        addTo(lanes.tid, thread.tid, () => ({name: thread.name, thread})),
    ];
    if (!profile.is_filtered) profile.threads.filter(thread => thread.pid >= 0).forEach(lanesOf);
    for (const track of profile.tracks.filter(({kind}) => kind === "samples" || kind === "running")) {
        const labels = track.kind === "samples" ? [...new Set(profile.labels[track.label])] : [];
        const labelLanes = labels.map(label =>
            addTo(lanes.label, label, () => ({name: label || "(no label)"})),
        );
        for (const lane of [...lanesOf(track.thread), ...labelLanes]) {
            lane.tracks.push(track);
            lane.weight += track.kind === "samples" && track.event === state.event ? track.weight : 0;
        }
    }
    const busiestFirst = map => [...map.values()].sort((a, b) => b.weight - a.weight);
    return {pid: busiestFirst(lanes.pid), tid: busiestFirst(lanes.tid), label: busiestFirst(lanes.label)};
});

const inOrder = (a, b) => (a.thread ? a.thread.pid - b.thread.pid || a.id - b.id : 0);

function fold(key, lanes) {
    const isIdle = lane => lane.weight < IDLE * lanes[0].weight;
    const room = Math.min(lanes.filter(lane => !isIdle(lane)).length, USUAL_LANES[key]) + state.lanes;
    const isOpen = (lane, rank) => rank < room || state[key].includes(lane.id);
    const folded = lanes.filter((lane, rank) => !isOpen(lane, rank));
    if (folded.length < 2) return [...lanes].sort(inOrder);
    const name = `${formatCount(folded.length)} ${folded.every(isIdle) ? "idle" : "more"} ${PLURALS[key]}`;
    return [
        ...lanes.filter(isOpen).sort(inOrder),
        {name, isFolded: true, tracks: [...new Set(folded.flatMap(lane => lane.tracks))]},
    ];
}

// Each group has the key of its choice in the state, and its lanes.
export function laneGroups() {
    const {pid, tid, label} = allLanes();
    const isListed = ({id, thread}) =>
        !state.pid.length || state.pid.includes(thread.pid) || state.tid.includes(id);
    return [
        pid.length > 1 && {key: "pid", title: "Processes", lanes: fold("pid", pid)},
        {key: "tid", title: "Threads", lanes: fold("tid", tid.filter(isListed))},
        label.some(lane => lane.id) && {key: "label", title: "Labels", lanes: fold("label", label)},
    ].filter(Boolean);
}
