// The table of functions, modules or files.
import {profile} from "./data.js";
import {button, byId, element, fill, pressedIf, reveal, table, withTitle} from "./dom.js";
import {baseName, formatCount, shareCell} from "./format.js";
import {titledNameOf} from "./names.js";
import {searchMatches} from "./search.js";
import {
    SELECTION_KEYS,
    chosenEvent,
    isWhole,
    placeSums,
    shareCaption,
    shownSamples,
    totalsByKey,
} from "./selection.js";
import {change, dependingOn, state} from "./state.js";

// A page that lacks some stacks still has the figures of the whole recording's functions.
const exactFigures = () => isWhole() && chosenEvent().exact;

function rowsBy(by) {
    const {places} = profile,
        {weights, samples} = placeSums();
    const keys = places[by === "function" ? "fn" : by],
        names = profile[`${by}s`];
    const totals = totalsByKey(shownSamples().active, keys, names.length);
    const rows = names.map((name, id) => ({
        id,
        name: name.name ?? baseName(name),
        self: 0,
        total: totals[id],
        samples: 0,
    }));
    keys.forEach((key, at) => {
        const row = rows[key];
        row.self += weights[at];
        row.samples += samples[at];
        if (places.file[at] && weights[at] > (weights[row.hottest] ?? 0)) row.hottest = at;
    });
    for (const [id, self, total, count] of (by === "function" && exactFigures()) || [])
        Object.assign(rows[id], {self, total, samples: count});
    return rows;
}

export const functionRows = dependingOn(SELECTION_KEYS, () => rowsBy("function"));

const sortedRows = dependingOn([...SELECTION_KEYS, "by", "sort", "reverse"], () => {
    const isCommand = ({id}) =>
        state.by === "function"
            ? profile.functions[id].kind === "command"
            : state.by === "module" && !profile.modules[id];
    const rows = state.by === "function" ? functionRows() : rowsBy(state.by);
    const key = state.sort,
        sign = (key === "name") === state.reverse ? -1 : 1;
    return rows
        .filter(row => (row.total || row.samples) && !isCommand(row))
        .sort(
            (a, b) => sign * ((a[key] > b[key]) - (a[key] < b[key])) || b.total - a.total || b.self - a.self,
        );
});

function matchingRows() {
    const matches = searchMatches();
    if (!matches) return sortedRows();
    if (state.by === "function") return sortedRows().filter(row => matches.functions[row.id]);
    const keys = new Set(profile.places[state.by].filter((key, place) => matches.places[place]));
    return sortedRows().filter(row => keys.has(row.id));
}

export function functionButton(fn, key = "function") {
    const choose = () => {
        change({function: fn.id});
        reveal("function");
    };
    return pressedIf(
        fn.id === state.function,
        button("link mono", `${key} ${fn.id}`, choose, titledNameOf(fn)),
    );
}

export function placeCell(className, file, line) {
    const place = file && element("span", "place", element("span", "", baseName(file)), `:${line}`);
    return withTitle(file ? `${file}:${line}` : "", element("td", `muted ${className}`, place));
}

function nameCells({id, name, hottest}) {
    const place = placeCell(
        "optional",
        profile.files[profile.places.file[hottest]],
        profile.places.line[hottest],
    );
    if (state.by === "function") {
        const fn = profile.functions[id],
            module = profile.modules[fn.module];
        return [
            element("td", "", functionButton(fn)),
            withTitle(module, element("td", "muted optional", baseName(module))),
            place,
        ];
    }
    const path = profile[`${state.by}s`][id],
        listFunctions = () => change({by: "function", search: path});
    return [
        withTitle(
            path,
            element(
                "td",
                "",
                path ? button("link mono", path, listFunctions, element("span", "", name)) : "(not known)",
            ),
        ),
        place,
    ];
}

function sortHeading(key, className, title) {
    const sort = () => change({sort: key, reverse: key === state.sort && !state.reverse});
    const heading = element("th", className, button("link", `sort ${key}`, sort, title));
    heading.ariaSort =
        key !== state.sort ? null : (key === "name") === state.reverse ? "descending" : "ascending";
    return heading;
}

export const drawRanking = dependingOn(
    [...SELECTION_KEYS, "by", "sort", "reverse", "search", "rows", "function"],
    () => {
        const rows = matchingRows(),
            drawn = rows.slice(0, state.rows),
            whole = shownSamples().weight;
        const headings = [
            sortHeading("self", "number", "Self"),
            sortHeading("total", "number", "Total"),
            sortHeading("samples", "number optional", "Samples"),
            sortHeading("name", "", {function: "Function", module: "Module", file: "File"}[state.by]),
            state.by === "function" && ["optional module", "Module"],
            ["optional hottest", "Hottest line"],
        ];
        fill(
            "rows",
            table(
                "fixed",
                headings.filter(Boolean),
                drawn.map(row =>
                    element(
                        "tr",
                        "",
                        shareCell(row.self, whole),
                        shareCell(chosenEvent().has_callers ? row.total : null, whole),
                        element("td", "number optional", formatCount(row.samples)),
                        ...nameCells(row),
                    ),
                ),
            ),
        );
        fill("rows-caption", shareCaption(state.by === "function" && Boolean(exactFigures())));
        fill(
            "row-count",
            `${formatCount(drawn.length)} of ${formatCount(rows.length)}`,
            searchMatches() && " that match",
        );
        byId("more-rows").hidden = drawn.length === rows.length;
        byId("by").value = state.by;
    },
);

export function setUpRanking() {
    byId("tables").hidden = false;
    byId("by").onchange = ({target}) => change({by: target.value});
    byId("more-rows").onclick = () => change({rows: 4 * state.rows});
}
