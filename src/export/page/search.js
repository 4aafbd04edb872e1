// What the search matches: names of functions, modules and files.
import {profile} from "./data.js";
import {baseName} from "./format.js";
import {SELECTION_KEYS, shownSamples, totalsByKey} from "./selection.js";
import {dependingOn, state} from "./state.js";

// For each place and each function, whether it matches.
export const searchMatches = dependingOn(["search"], () => {
    const wanted = state.search.trim().toLowerCase();
    if (!wanted) return null;
    const has = text => text.toLowerCase().includes(wanted);
    // Else the name of a project would match all that is in its directory.
    const pathHas = path => has(wanted.includes("/") ? path : baseName(path));
    const modules = profile.modules.map(pathHas),
        files = profile.files.map(pathHas);
    const named = profile.functions.map(fn => modules[fn.module] || has(fn.name));
    const places = new Int32Array(profile.places.count),
        functions = Uint8Array.from(named);
    profile.places.fn.forEach((fn, place) => {
        functions[fn] |= places[place] = named[fn] || files[profile.places.file[place]];
    });
    return {places, functions};
});

// That of the samples with a match anywhere on their stack.
export const matchedWeight = dependingOn([...SELECTION_KEYS, "search"], () => {
    return totalsByKey(shownSamples().active, searchMatches().places, 2)[1];
});
