// The picture of a cache line: a title, and a column for each byte.
import {memory} from "./data.js";
import {element} from "./dom.js";

export function cacheLine(title, ...pieces) {
    return element(
        "div",
        "cache-line",
        element("span", "muted", title),
        element("div", "line-bytes", ...pieces),
    );
}

export function placeAt(piece, offset, size) {
    piece.style.gridColumn = `${offset + 1} / span ${size}`;
    return piece;
}

export function ruler() {
    const marks = Array.from({length: memory["line-size"] / 8}, (_, i) =>
        placeAt(element("span", "", 8 * i), 8 * i, 8),
    );
    const made = cacheLine("byte", ...marks);
    made.classList.add("ruler");
    return made;
}

// From pale yellow for the least to red for the hottest, and all light enough for dark text.
export function heated(piece, heat) {
    if (heat > 0) {
        piece.classList.add("heated");
        piece.style.background = `hsl(${48 - 42 * heat} 92% ${84 - 18 * heat}%)`;
    }
    return piece;
}
