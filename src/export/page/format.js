// Numbers as text.
import {element} from "./dom.js";

const counts = new Intl.NumberFormat("en-US");

export const formatCount = count => counts.format(count);
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
export const baseName = path => path.slice(path.lastIndexOf("/") + 1) || path;

// An exact half goes to the even digit, as it does at the prompt.
export function formatShare(part, whole) {
    const percent = 100 * (part / whole);
    return whole ? `${(percent % 0.5 === 0.125 ? percent - 0.001 : percent).toFixed(2)}%` : "–";
}

export function formatTime(nanoseconds) {
    const units = [
        [1e9, "s"],
        [1e6, "ms"],
        [1e3, "µs"],
        [1, "ns"],
    ];
    const rounded = Number(nanoseconds.toPrecision(3));
    const [size, unit] = units.find(([least]) => rounded >= least) ?? units[0];
    return `${formatCount(rounded / size)} ${unit}`;
}

export function formatBytes(bytes) {
    const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let unit = 0,
        amount = bytes;
    for (; amount >= 999.5; unit++) amount /= 1024;
    return `${amount.toFixed(unit && amount < 9.95 ? 1 : 0)} ${units[unit]}`;
}

export function formatWeight(event, weight) {
    if (event.unit === "nanoseconds") return `${formatTime(weight)} of CPU time`;
    if (event.unit === "samples") return counted(weight, "sample");
    return `${formatCount(weight)} ${event.unit === "cycles" ? "cycles of latency" : event.name}`;
}

// A share, over a bar of that length. An unknown part is null.
export function shareCell(part, whole) {
    if (part === null) return element("td", "number muted", "–");
    const cell = element("td", "number share", formatShare(part, whole));
    cell.style.setProperty("--share", `${(100 * part) / whole || 0}%`);
    return cell;
}
