// The chosen function: its callers, its callees and its lines.
import {profile} from "./data.js";
import {button, byId, element, fill, table} from "./dom.js";
import {baseName, formatShare, shareCell} from "./format.js";
import {titledNameOf} from "./names.js";
import {functionButton, functionRows} from "./ranking.js";
import {SELECTION_KEYS, chosenEvent, scopeName, shareCaption, shownSamples, totalsByKey} from "./selection.js";
import {drawLines} from "./source.js";
import {change, dependingOn, state} from "./state.js";

function callTable(title, totals, none) {
    const calls = profile.functions.filter(fn => totals[fn.id]).sort((a, b) => totals[b.id] - totals[a.id]);
    const rows = calls.slice(0, state.calls).map(fn =>
        element("tr", "", shareCell(totals[fn.id], shownSamples().weight), element("td", "", functionButton(fn, title))));
    const more = () => change({calls: 8 * state.calls});
    return element("div", title.toLowerCase(), table("fixed", [["number", "Total"], ["", title]], rows),
                   !calls.length && element("p", "muted", none),
                   calls.length > rows.length && button("", `more ${title}`, more, `${calls.length - rows.length} more`));
}

// The stacks that end in the function, and those that end in what it calls.
function nodesOf(id) {
    const {active} = shownSamples(), {fn, parent} = profile.nodes, own = [], called = [];
    for (let i = 0; i < active.length; i++) {
        if (fn[active[i]] === id)
            own.push(active[i]);
        if (fn[parent[active[i]]] === id)
            called.push(active[i]);
    }
    return {own, called};
}

function callTables({own, called}) {
    const {fn, parent} = profile.nodes, size = profile.functions.length;
    const callers = totalsByKey(own.filter(node => parent[node]), size, node => fn[parent[node]]);
    return element("div", "calls", callTable("Callers", callers, "It is the outermost function of its stacks."),
                   callTable("Callees", totalsByKey(called, size, node => fn[node]), "No sample is in a call of it."));
}

function figuresOf(fn) {
    const {self, total} = functionRows()[fn.id], whole = shownSamples().weight;
    return [baseName(profile.modules[fn.module]), `self ${formatShare(self, whole)}`,
            chosenEvent().has_callers && `total ${formatShare(total, whole)}`].filter(Boolean).join(" · ");
}

function scrollToHottestLine() {
    for (const view of byId("function").querySelectorAll(".scroll"))
        view.scrollTop = view.querySelector(".hottest").offsetTop - view.clientHeight / 2;
}

export const drawFunction = dependingOn([...SELECTION_KEYS, "function", "calls"], () => {
    const fn = profile.functions[state.function];
    if (!fn) {
        fill("function", element("h2", "", "Callers, callees and source"),
             element("p", "muted", "Choose a function in the table or in the graph."));
        return;
    }
    const nodes = nodesOf(fn.id);
    const heading = element("div", "bar", element("h2", "mono", titledNameOf(fn)),
                            state.zoom.length > 0 && button("", "unzoom", () => change({zoom: []}), "All its callers"),
                            button("", "close", () => change({function: null}), "Close"));
    if (!nodes.own.length) {
        fill("function", heading, element("p", "muted", `It has no samples in ${scopeName()}.`));
        return;
    }
    fill("function", heading, fn.parts.join("") !== fn.name && element("p", "mono muted full-name", fn.name),
         element("p", "figures", figuresOf(fn)), element("p", "caption", shareCaption()),
         chosenEvent().has_callers && callTables(nodes), ...drawLines(nodes.own));
    scrollToHottestLine();
});
