// The chosen function: its callers, its callees and its lines.
import {profile} from "./data.js";
import {afterDrawing, button, byId, element, fill, table} from "./dom.js";
import {baseName, formatShare, shareCell} from "./format.js";
import {titledNameOf} from "./names.js";
import {functionButton, functionRows} from "./ranking.js";
import {
    SELECTION_KEYS,
    chosenEvent,
    scopeName,
    shareCaption,
    shownSamples,
    totalsByKey,
} from "./selection.js";
import {drawLines} from "./source.js";
import {change, dependingOn, state} from "./state.js";

function callTable(title, totals, none) {
    const calls = profile.functions.filter(fn => totals[fn.id]).sort((a, b) => totals[b.id] - totals[a.id]);
    const rows = calls
        .slice(0, state.calls)
        .map(fn =>
            element(
                "tr",
                "",
                shareCell(totals[fn.id], shownSamples().weight),
                element("td", "", functionButton(fn, title)),
            ),
        );
    const more = () => change({calls: 8 * state.calls});
    return element(
        "div",
        title.toLowerCase(),
        table(
            "fixed",
            [
                ["number", "Total"],
                ["", title],
            ],
            rows,
        ),
        !calls.length && element("p", "muted", none),
        calls.length > rows.length && button("", `more ${title}`, more, `${calls.length - rows.length} more`),
    );
}

// The function's nodes and those of what it calls, each in preorder.
function nodesOf(id) {
    const {totalSamples} = shownSamples(),
        {fn, end} = profile.nodes,
        own = [],
        called = [];
    for (let node = fn.indexOf(id); node > 0; node = fn.indexOf(id, node + 1)) {
        if (!totalSamples[node]) continue;
        own.push(node);
        for (let callee = node + 1; callee < end[node]; callee = end[callee]) called.push(callee);
    }
    return {own: Int32Array.from(own), called: Int32Array.from(called).sort()};
}

function callTables({own, called}) {
    const {fn} = profile.places,
        size = profile.functions.length;
    const callers = totalsByKey(
        own.filter(node => profile.nodes.parent[node]),
        fn,
        size,
        true,
    );
    return element(
        "div",
        "calls",
        callTable("Callers", callers, "It is the outermost function of its stacks."),
        callTable("Callees", totalsByKey(called, fn, size), "No sample is in a call of it."),
    );
}

function figuresOf(fn) {
    const {self, total} = functionRows()[fn.id],
        whole = shownSamples().weight;
    return [
        baseName(profile.modules[fn.module]),
        `self ${formatShare(self, whole)}`,
        chosenEvent().has_callers && `total ${formatShare(total, whole)}`,
    ]
        .filter(Boolean)
        .join(" · ");
}

function scrollToHottestLine() {
    for (const view of byId("function").querySelectorAll(".scroll"))
        view.scrollTop = view.querySelector(".hottest").offsetTop - view.clientHeight / 2;
}

export const drawFunction = dependingOn([...SELECTION_KEYS, "function", "calls"], () => {
    const fn = profile.functions[state.function];
    if (!fn) {
        fill(
            "function",
            element("h2", "", "Callers, callees and source"),
            element("p", "muted", "Choose a function in the table or in the graph."),
        );
        return;
    }
    const nodes = nodesOf(fn.id);
    const heading = element(
        "div",
        "bar",
        element("h2", "mono", titledNameOf(fn)),
        state.zoom.length > 0 && button("", "unzoom", () => change({zoom: []}), "All its callers"),
        button("", "close", () => change({function: null}), "Close"),
    );
    if (!nodes.own.length) {
        const {kept, samples} = shownSamples();
        const reason =
            kept < samples ? "It is in none of the stacks that the page keeps of" : "It has no samples in";
        fill("function", heading, element("p", "muted", `${reason} ${scopeName()}.`));
        return;
    }
    fill(
        "function",
        heading,
        fn.parts.join("") !== fn.name && element("p", "mono muted full-name", fn.name),
        element("p", "figures", figuresOf(fn)),
        element("p", "caption", shareCaption()),
        chosenEvent().has_callers && callTables(nodes),
        ...drawLines(nodes.own),
    );
    afterDrawing(scrollToHottestLine);
});
