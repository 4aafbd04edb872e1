// Making elements. Children that are strings become text, never markup.

export const byId = id => document.getElementById(id);

const isPresent = child => child || child === 0;

export function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children.filter(isPresent));
    return made;
}

export function fill(id, ...children) {
    byId(id).replaceChildren(...children.filter(isPresent));
}

export const withTitle = (title, made) => Object.assign(made, {title});

// `key` names the button across redraws, so that the keyboard's focus can return to it.
export function button(className, key, onclick, ...children) {
    const made = Object.assign(element("button", className, ...children), {onclick});
    made.dataset.key = key;
    return made;
}

export function pressedIf(isPressed, made) {
    made.ariaPressed = isPressed;
    return made;
}

// For what needs the layout, such as scrolling. Done at the end, it is worked out only once.
export const afterDrawing = action => queueMicrotask(action);

// If what had the focus is gone for good, the focus stays in its card.
export function keepingFocus(redraw) {
    const focused = document.activeElement;
    const card = focused?.closest("section");
    redraw();
    if (!card || (focused.isConnected && !focused.disabled && !focused.hidden)) return;
    const twin = focused.dataset.key && card.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`);
    card.tabIndex = -1;
    (twin && !twin.disabled ? twin : card).focus({preventScroll: true});
}

// A heading, and at the right a note on what its figures mean.
export const headingBar = (heading, caption) =>
    element(
        "div",
        "bar",
        heading.tagName ? heading : element("h2", "", heading),
        element("span", "caption", caption),
    );

// Each heading is a cell, or [class, text].
export function table(className, headings, rows) {
    const cells = headings.map(heading => (Array.isArray(heading) ? element("th", ...heading) : heading));
    return element(
        "table",
        className,
        element("thead", "", element("tr", "", ...cells)),
        element("tbody", "", ...rows),
    );
}

// Text in which `this` is code.
export function prose(className, text) {
    return element(
        "p",
        className,
        ...text.split("`").map((part, i) => (i % 2 ? element("code", "", part) : part)),
    );
}

export function reveal(id) {
    const {top} = byId(id).getBoundingClientRect();
    if (top < 0 || top > 0.8 * innerHeight) byId(id).scrollIntoView();
}
