// Long C++ and Rust names. Where room is short, the parameters go first, then the scope, and the method last.
import {element, withTitle} from "./dom.js";

const OPERATOR = /\boperator ?(\(\)|\[\]|<=>|->\*?|<<=?|>>=?|[<>]=?)/y;
const ANONYMOUS = "(anonymous namespace)";

// The pieces of `name`: brackets with all that they hold, operators, "::" and single characters.
function splitAtTopLevel(name) {
    const pieces = [];
    for (let at = 0, start = 0, depth = 0; at < name.length;) {
        OPERATOR.lastIndex = at;
        const length = OPERATOR.exec(name)?.[0].length ?? (["::", "->"].includes(name.substr(at, 2)) ? 2 : 1);
        if (length === 1) depth = Math.max(0, depth + "<({[".includes(name[at]) - ">)}]".includes(name[at]));
        at += length;
        if (depth === 0 || at === name.length) {
            pieces.push(name.slice(start, at));
            start = at;
        }
    }
    return pieces;
}

const isParameterList = piece => piece[0] === "(" && piece !== ANONYMOUS;
const shorten = piece => (piece[0] === "<" && piece.length > 12 ? "<…>" : piece);

// [scope, method, parameters], without the return type and long template arguments.
export function splitName(name) {
    if (!/::|[<(]/.test(name)) return ["", name, ""];
    const pieces = splitAtTopLevel(name);
    const method = pieces.lastIndexOf("::") + 1;
    const list = pieces.findIndex(
        (piece, i) => i > method && isParameterList(piece) && pieces[i - 1] !== ".",
    );
    const end = list < 0 ? pieces.length : list;

    // Only a template's name begins with its return type.
    const scopeEnd = pieces.findIndex(piece => isParameterList(piece) || piece.startsWith("operator"));
    const hasReturnType = list > 0 && pieces[list - 1][0] === "<" && !/\boperator /.test(name);
    const start = hasReturnType ? pieces.lastIndexOf(" ", scopeEnd) + 1 : 0;
    const join = (from, to) => pieces.slice(from, to).map(shorten).join("");
    return [join(start, method), join(Math.max(start, method), end), join(end)];
}

export function nameOf(fn) {
    fn.parts ??= splitName(fn.name);
    const [scope, method, parameters] = fn.parts;
    const rest = parameters + (fn.isInlined ? " (inlined)" : "");
    return element(
        "span",
        "name",
        scope && element("span", "scope", element("bdi", "", scope)),
        element("span", "method", method),
        rest && element("span", "parameters", rest),
    );
}

export const titledNameOf = fn => withTitle(fn.name, nameOf(fn));
