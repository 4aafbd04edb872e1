// The figures of the whole recording, and why something is missing.
import {functionOfSample, hasSamples, memory, profile} from "./data.js";
import {byId, element, fill, prose} from "./dom.js";
import {baseName, formatCount, formatShare, formatTime} from "./format.js";
import {chosenEvent} from "./selection.js";
import {change, dependingOn, state} from "./state.js";

function figure(name, value, className = "") {
    return element("div", className, element("dt", "", name), element("dd", "", value));
}

function weightFigure({unit, weight}) {
    if (unit === "nanoseconds") return figure("CPU time", formatTime(weight));
    return (
        unit !== "samples" && figure(unit === "cycles" ? "Latency in cycles" : "Events", formatCount(weight))
    );
}

function whyEmpty() {
    if (profile.recorded_samples)
        return (
            `None of the recording's ${formatCount(profile.recorded_samples)} samples passed the filters that ` +
            "this page was made with. Make it again without them, and choose threads and times here."
        );
    return (
        "The recording has no samples. The program ended too soon, only waited, or never caused the event. " +
        "Record for longer, or more often with `-F`; `perfscope stat` shows whether the event occurs at all."
    );
}

function remedyForNames(fn) {
    const module = profile.modules[fn.module];
    if (fn.kind === "kernel")
        return (
            "the kernel. Make the page as root on the machine that recorded, or give it that machine's " +
            "/proc/kallsyms with `--kallsyms`."
        );
    if (!module.startsWith("/") || /^\/(\/anon|memfd:|tmp\/perf-)/.test(module))
        return (
            "code that is in no file, as a JIT compiler makes it. Have the runtime write a perf map, as with " +
            "`node --perf-basic-prof` or `java -XX:+DumpPerfMapAtExit`."
        );
    return (
        `${baseName(module)}, which is stripped, has changed or is not on this machine. Build it with \`-g\` or ` +
        "install its debug symbols; for another machine's files, use `perfscope archive` or `--symfs`."
    );
}

// The advice is for the module that has most of the samples without a name.
function whyUnnamed(event) {
    const {count} = profile.samples,
        samples = new Float64Array(profile.modules.length);
    let most = null;
    for (const track of profile.tracks.filter(
        ({kind, event: index}) => kind === "samples" && index === state.event,
    )) {
        for (let i = track.first; i < track.end; i++) {
            const fn = functionOfSample(i);
            if (!fn.hasName && (samples[fn.module] += count[i]) > (most ? samples[most.module] : 0))
                most = fn;
        }
    }
    return (
        most &&
        `${formatShare(event.unnamed, event.samples)} of the samples have no function name. ` +
            `Most are in ${remedyForNames(most)}`
    );
}

function notices(event) {
    if (!event) return [whyEmpty()];
    return [
        event.unnamed > 0.2 * event.samples && whyUnnamed(event),
        !event.has_callers &&
            !memory &&
            "No stacks were recorded, so there are no callers or totals. " + "Record with `-g` to get them.",
    ].filter(Boolean);
}

export const drawSummary = dependingOn(["event"], () => {
    const event = hasSamples && chosenEvent();
    fill(
        "figures",
        event && figure(event.user_only ? "Event (user space only)" : "Event", event.name),
        profile.method && figure("Sampling method", profile.method),
        figure("Samples", formatCount(event ? event.samples : 0)),
        event && weightFigure(event),
        profile.duration > 0 && figure("Wall time", formatTime(profile.duration)),
        event && figure("Without a name", formatShare(event.unnamed, event.samples)),
        figure("Lost", formatCount(profile.lost), profile.lost ? "bad" : ""),
        figure("Throttled", formatCount(profile.throttled), profile.throttled ? "bad" : ""),
    );
    fill("notices", ...notices(event).map(text => prose("notice", text)));
    byId("event").selectedIndex = state.event;
});

export function setUpSummary() {
    const remarks = new Set([...profile.warnings, ...profile.remarks]);
    fill(
        "machine",
        [profile.cpu, profile.kernel && `Linux ${profile.kernel}`, "perfscope"].filter(Boolean).join(" · "),
    );
    fill("warnings", ...[...remarks].map(text => element("li", "", prose("", text))));
    fill("event", ...profile.events.map(event => element("option", "", event.name)));
    byId("summary").hidden = false;
    byId("event-choice").hidden = profile.events.length < 2;
    byId("event").onchange = ({target}) => change({event: target.selectedIndex, zoom: []});
}
