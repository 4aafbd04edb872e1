// Setting the page up, and drawing it again after each change. Each part redraws only if it must.
import {NO_CHOICE, drawChoices, setUpChoices} from "./choices.js";
import {hasSamples, memory, profile} from "./data.js";
import {byId, keepingFocus} from "./dom.js";
import {drawFlame, setUpFlame} from "./flame.js";
import {drawFunction} from "./function.js";
import {drawLanes, setUpLanes} from "./lanes.js";
import {drawMemory} from "./memory.js";
import {drawRanking, setUpRanking} from "./ranking.js";
import {drawSpan, setUpSpan} from "./span.js";
import {change, followUrl, state} from "./state.js";
import {drawSummary, setUpSummary} from "./summary.js";

function drawPage() {
    if (profile) drawSummary();
    if (memory) drawMemory();
    if (hasSamples)
        [drawFlame, drawChoices, drawLanes, drawSpan, drawRanking, drawFunction].forEach(draw => draw());
}

// Escape takes back the search, then the zoom, then all else.
function takeShortcut(event) {
    if (event.key === "Escape") {
        event.preventDefault();
        change(state.search ? {search: ""} : state.zoom.length ? {zoom: []} : {...NO_CHOICE, function: null});
    } else if (event.key === "/" && event.target !== byId("search")) {
        event.preventDefault();
        byId("search").select();
    }
}

if (profile) setUpSummary();
if (hasSamples) {
    [setUpChoices, setUpLanes, setUpSpan, setUpFlame, setUpRanking].forEach(setUp => setUp());
    document.addEventListener("keydown", takeShortcut);
}
followUrl(() => keepingFocus(drawPage));
byId("loading").remove();
