// How much of the time each lane was on a CPU.
import {profile, sampleAt} from "./data.js";
import {chosenSpan, isTrackChosen, zoomMarks} from "./selection.js";
import {dependingOn, state} from "./state.js";

// What tells the time on a CPU: the tracks that `has` accepts, with `scale` nanoseconds to their unit of
// weight. Context switches tell it best, but know no labels. Without `scale` there are only samples.
export const clocks = dependingOn(["event"], () => {
    const timed = [profile.events[state.event], ...profile.events].find(event => event.time_scale);
    const index = timed ? profile.events.indexOf(timed) : state.event;
    const bySamples = {
        has: track => track.kind === "samples" && track.event === index,
        scale: timed?.time_scale,
        event: timed,
    };
    const bySwitches = {has: track => track.kind === "running", scale: 1};
    return {label: bySamples, thread: profile.tracks.some(bySwitches.has) ? bySwitches : bySamples};
});

export function weightInSpan(tracks) {
    const {weight} = profile.samples;
    let sum = 0;
    for (const track of tracks) {
        if (!state.time) {
            sum += track.weight;
            continue;
        }
        for (let i = sampleAt(track, state.time[0]), end = sampleAt(track, state.time[1]); i < end; i++)
            sum += weight[i];
    }
    return sum;
}

export function lifeInSpan({start, end}) {
    const [from, to] = chosenSpan().map(tick => tick * profile.tick);
    return Math.max(0, Math.min(end, to) - Math.max(start, from));
}

// Equal bins over what the lanes show. Each has a whole number of ticks, or some would look fuller.
export function binning() {
    const [from, to] = state.window ?? [0, profile.ticks];
    const width = Math.ceil((to - from) / 300);
    return {from, to, width, count: Math.ceil((to - from) / width)};
}

// With a scale, in CPUs: what a sample stands for is spread over the time before it.
export function weightsByBin(tracks, scale) {
    const {from, to, width, count} = binning(),
        {tick, weight} = profile.samples;
    const bins = new Float64Array(count),
        perWeight = scale ? scale / (width * profile.tick) : 1;
    for (const track of tracks) {
        for (let i = sampleAt(track, from), end = sampleAt(track, to); i < end; i++) {
            const position = (tick[i] - from + 0.5) / width;
            let bin = Math.floor(position),
                rest = weight[i] * perWeight;
            for (let room = position - bin; scale && rest > room && bin >= 0; room = 1) {
                bins[bin--] += room;
                rest -= room;
            }
            if (bin >= 0) bins[bin] += rest;
        }
    }
    return bins;
}

function addShown(bins, track) {
    const {from, to, width} = binning(),
        {tick, stack, weight} = profile.samples,
        marks = zoomMarks();
    const [first, last] = chosenSpan(),
        end = sampleAt(track, Math.min(to, last));
    for (let i = sampleAt(track, Math.max(from, first)); i < end;) {
        const bin = Math.floor((tick[i] - from) / width),
            next = from + (bin + 1) * width;
        let sum = 0;
        for (; i < end && tick[i] < next; i++) sum += marks[stack[i]] * weight[i];
        bins[bin] += sum;
    }
}

// For each bin, the fraction of the weight in `all` that the graph and the tables show.
export function shownByBin(tracks, all) {
    const shown = new Float64Array(all.length);
    tracks.filter(isTrackChosen).forEach(track => addShown(shown, track));

    // A bin without samples goes with the next, whose samples stand for its time.
    for (let bin = all.length - 1, fraction = 0; bin >= 0; bin--)
        shown[bin] = fraction = all[bin] ? shown[bin] / all[bin] : fraction;
    return shown;
}
