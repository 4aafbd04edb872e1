"""The page in a browser. Figures come from how a scene was made, or from the command line."""

import html
import json
import os
import platform
import random
import re
import shlex
from pathlib import Path

import pytest

from scene import ADDRESS, DATA_SOURCE, EXIT, HARD_NAME, MEMORY_STORES, MS, PAGE_FAULTS, TIMER, Scene

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the scene is of an x86-64 machine")


def share(part, whole):
    return f"{100 * (part / whole):.2f}%"


def table_of(page):
    """Self, total and samples of each function, by its full name and its module."""
    names = page.each("#rows td .name", "one.title")
    return {(name, row[4]): row[:3] for name, row in zip(names, page.rows("#rows"))}


def table_for(event):
    return {(f["name"], Path(f["module"]).name):
            [share(f["self"], event["weight"]), share(f["total"], event["weight"]), f"{f['self_samples']:,}"]
            for f in event["functions"]}


def graph_of(page):
    """Each labelled box as its name and its width in percent, row by row from the root."""
    return [tuple(box) for box in page.each(".frame", "[one.textContent, parseFloat(one.style.width)]")]


def lanes_of(page, kind):
    rows = page.each(f".lane.{kind}", "[...one.children].map(cell => cell.textContent.trim())")
    return {row[0]: row[2:] for row in rows}


def test_threads_processes_labels_and_time_give_the_command_lines_figures(page, server, report):
    def check(samples, *options):
        event = report(server, *options)
        assert event["samples"] == samples and table_of(page) == table_for(event)
        assert page.text("#shown").startswith(f"{samples:,} of 1,600" if options else "All 1,600")
        assert page.each("#command code") == ([shlex.join(options)] if options else [])

    check(1600)
    page.click(".lane.tid button", "waiter")
    check(100, "--tid", "102")
    assert graph_of(page) == [("all", 100), ("main", 100), (page.text("#rows td .name"), 100)]
    page.click("[aria-label='Include solver 101']")
    check(1100, "--tid", "102,101")
    page.click(".lane.label button", "step")
    check(500, "--tid", "102,101", "--label", "step")
    page.click("#clear")
    page.click(".lane.pid button", "200")
    check(500, "--pid", "200")
    page.click(".chip", "Process")

    page.drag(".chart", 0.6005, 0.4005)
    options = shlex.split(page.text("#command code"))
    first, last = (float(page.evaluate(f"document.getElementById('{end}').value")) for end in ("from", "to"))
    assert (first, last) == pytest.approx((0.4, 0.6), abs=0.003)
    assert report(server, *options)["samples"] == pytest.approx(420, abs=8)
    check(report(server, *options)["samples"], *options)


def test_lanes_tell_time_on_and_off_the_cpu_and_fold_when_idle(page):
    assert lanes_of(page, "tid") == {"solver101": ["1 s", "0 s"], "waiter102": ["100 ms", "900 ms"],
                                     "[unnamed]200": ["500 ms", "0 s"], "▸ 4 idle threads": ["0 s", ""]}
    assert lanes_of(page, "label")["load"][0] == "500 ms"
    filled = page.each(".lane.tid .shown", "one.getBBox().height")
    assert filled[0] == 100 and filled[1] <= 34  # a thread that mostly waits does not look busy

    page.click("button", "idle threads")
    assert lanes_of(page, "tid")["idle104"] == ["0 s", "1 s"]
    page.evaluate("document.getElementById('to').select()")
    page.press(*"0.5", "Enter")
    assert lanes_of(page, "tid")["waiter102"] == ["50 ms", "450 ms"]
    assert lanes_of(page, "tid")["[unnamed]200"] == ["250 ms", "0 s"]
    page.click("#magnify")
    page.drag(".chart", 0.5, 0.99)
    assert float(page.each("#from", "one.value")[0]) == pytest.approx(0.25, abs=0.002)


def test_context_switches_tell_the_time_where_the_event_does_not(browser, stage, code, page_of):
    def page(switches):
        with stage("page-faults", PAGE_FAULTS, switches=switches) as scene:
            stack = scene.stack([code["main"]])
            for ms in range(0, 1000, 100):
                for kind, time, *rest in [("switch", 0, 0), ("sample", 1, stack, 1), ("switch", 30 * MS, 1)]:
                    if switches or kind == "sample":
                        scene.record(kind, ms * MS + time, (100, 100), *rest)
            scene.record("task", 1000 * MS, (100, 100), EXIT)
        browser.open(page_of(scene.path).as_uri())
        return list(lanes_of(browser, "tid").values())

    assert page(switches=True) == [["300 ms", "700 ms"]]
    assert page(switches=False) == [["10"]] and "--switch-events" in browser.text("#clock")


def test_a_function_has_its_own_callers_and_callees(page, server, report):
    page.click("#rows button", "solve")
    for kind in ("callers", "callees"):
        rows = report(server, f"--{kind}", "solve")["functions"]
        assert page.each(f".{kind} .name", "one.title") == [row["name"] for row in rows]
        assert [row[0]
                for row in page.rows(f".{kind}")] == [share(row["total_samples"], 1600) for row in rows]

    # Recursion counts once, and the library's walk is another function.
    page.click(".callees button", "walk")
    assert page.rows(".callers") == [[share(500, 1600), "main"], [share(250, 1600), "solve"],
                                     [share(125, 1600), "walk"]]
    # So are the library's parse, which has more samples, and parse_number.
    page.click(".callees tr:not(:first-child) button", "parse")
    assert page.text("#function .figures") == f"app · self {share(250, 1600)} · total {share(625, 1600)}"


def test_source_text_is_there_only_when_asked_for(browser, program, server, server_page, page_of, tmp_path):
    source = Path(__file__).with_name("program.cpp")
    number = source.read_text().splitlines().index("{ // a trade secret") + 1
    figures = [share(125, 1600), share(500, 1600), str(number)]

    def lines(page):
        browser.open(page.as_uri())
        browser.click("#rows button", "solve")
        return browser.rows(".source")

    assert "trade secret" not in server_page.read_text()
    assert lines(server_page) == [[*figures, ""]] and "--source" in browser.text("#function")
    assert [*figures, "{ // a trade secret"] in lines(page_of(server, "--source"))

    text = "\ufeff" + source.read_text().replace("a trade secret", HARD_NAME).replace("\n", "\r\n")
    (tmp_path / source.name).write_text(text)
    os.utime(tmp_path / source.name, (0, program.stat().st_mtime + 60))
    assert [*figures, f"{{ // {HARD_NAME}"] in lines(page_of(server, "--source-dir", tmp_path))
    assert "newer than the binary" in browser.text("#function") and not browser.each("img")


def test_shares_say_what_they_are_of_and_follow_the_zoom(page):
    assert page.text("#rows-caption") == "Shares of the whole recording: 1.6 s of CPU time"
    page.click(".frame", "solve")
    assert page.text("#rows-caption") == page.text(
        "#flame-caption") == "Shares of the zoom: 500 ms of CPU time"
    assert table_of(page)["walk", "app"] == ["25.00%", "50.00%", "125"]
    assert {("solve", 100), ("walk", 50)} <= set(graph_of(page))
    page.press("/", *"walk")
    assert page.text("#matched") == "50.00% of the zoom matches"
    page.mouse("mouseMoved", page.box(".frame", "walk"))
    assert page.text("#details").startswith(f"50.00% of the zoom · {share(250, 1600)} of the whole recording")


def test_the_inverted_graph_begins_with_what_had_the_samples(page):
    page.click("#invert")
    assert ("parse", 15.625) in graph_of(page) and ("main", 100) not in graph_of(page)
    page.click(".frame.program", "parse")
    assert graph_of(page)[:4] == [("all", 100), ("parse", 100), ("main", 50), ("walk", 50)]
    assert page.text("#shown").startswith("250 of")


def test_search_covers_modules_and_files(page):
    page.press("/", *"JSON")
    assert page.text("#matched") == f"{share(750, 1600)} of the whole recording matches"
    assert set(table_of(page)) == {("parse", "libjson.so"), ("walk", "libjson.so")}
    assert sorted(page.each(".frame.match")) == ["parse", "walk"]
    page.press("Escape", *"program.cpp")
    assert page.text("#matched").startswith("100.00%")

    page.evaluate("location.hash = 'by=module'; new Promise(resolve => onhashchange = resolve).then(() => 0)")
    assert [row[:4]
            for row in page.rows("#rows")] == [[share(850, 1600), "100.00%", "850", "app"],
                                               [share(750, 1600),
                                                share(750, 1600), "750", "libjson.so"]]


def test_the_view_lives_in_the_url(page, server_page):
    def view():
        controls = page.each("input, select", "one.type === 'checkbox' ? one.checked : one.value")
        return [controls, page.text("#choices"), page.each("[aria-sort]"), table_of(page),
                graph_of(page), page.text("#function")]

    views = [view()]
    for step in (lambda: page.click(".lane.tid button", "solver"), lambda: page.drag(".chart", 0.3, 0.9),
                 lambda: page.click("#invert"), lambda: page.click(".frame.program", "parse"),
                 lambda: page.click("#rows th button", "Total"), lambda: page.press("/", *"main")):
        step()
        assert view() != views[-1]
        views.append(view())
    link = page.evaluate("location.href")
    page.reload()
    for earlier in reversed(views[1:]):
        assert view() == earlier
        page.back()
    assert view() == views[0]

    page.open(link)
    assert view() == views[-1]
    page.open(server_page.as_uri() +
              "#event=7&tid=5,x&label=no&time=9,2&zoom=1.99999&function=-1&sort=%&rows=a")
    assert view() == views[0]


def test_a_notebooks_frame_needs_no_url(browser, server_page, tmp_path):
    click = """<script type="module">(function poll() {
        if (document.getElementById("loading"))
            return setTimeout(poll, 5);
        document.querySelector(".lane.tid button").click();
        parent.postMessage(document.getElementById("shown").textContent, "*");
    })();</script></body>"""
    framed = html.escape(server_page.read_text().replace("</body>", click))
    (tmp_path / "book.html").write_text(
        "<script>const shown = new Promise(resolve => onmessage = ({data}) => resolve(data));</script>"
        f'<meta charset="utf-8"><iframe sandbox="allow-scripts" srcdoc="{framed}"></iframe>')
    browser.open((tmp_path / "book.html").as_uri())
    assert browser.evaluate("shown").startswith("1,000 of 1,600")


def test_the_keyboard_does_everything(page):
    def tab_to(selector):
        for _ in range(80):
            page.press("Tab")
            if page.evaluate(f"document.activeElement.matches({json.dumps(selector)})"):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("[aria-label='Include solver 101']")
    page.press(" ")
    assert page.text("#shown").startswith("1,000 of") and page.evaluate("document.activeElement.checked")
    tab_to("#flame-window")
    page.press("ArrowUp", "ArrowUp", "ArrowRight")
    assert page.text(".frame.cursor") == "solve" and "500 samples" in page.text("#details")
    page.press("Enter")
    assert page.text("#shown").startswith("500 of") and page.text("#function h2") == "solve"
    tab_to(".callees button")
    page.press("Enter")
    assert page.text("#function h2") == "walk"
    page.press("Escape", "Escape")
    assert page.text("#shown") == "All 1,600 samples"


# The least contrast of a box's label with the box, as WCAG defines it.
LEAST_CONTRAST = """(() => {
    const numbers = colour => colour.match(/[\\d.]+/g).map(Number);
    const light = rgb =>
        [0.2126, 0.7152, 0.0722].reduce((sum, k, i) => sum + k * (rgb[i] / 255) ** 2.2, 0.05);
    const card = numbers(getComputedStyle(document.getElementById("graph")).backgroundColor);
    return Math.min(...[...document.querySelectorAll(".frame")].map(getComputedStyle).map(style => {
        const [r, g, b, alpha = 1] = numbers(style.backgroundColor);
        const box = light([r, g, b].map((part, i) => alpha * part + (1 - alpha) * card[i]));
        const ratio = light(numbers(style.color)) / box;
        return style.opacity * Math.max(ratio, 1 / ratio);
    }));
})()"""


@pytest.mark.parametrize("dark", [False, True])
def test_a_narrow_page_fits_is_readable_and_keeps_methods(browser, server_page, dark):
    browser.open(server_page.as_uri() + "#search=parse", width=390, height=800, dark=dark)
    assert browser.each(".frame.dimmed") and browser.evaluate(LEAST_CONTRAST) >= 4.5
    browser.press("Escape")
    browser.click("#rows button", "insert_or_assign")
    assert browser.evaluate(LEAST_CONTRAST) >= 4.5
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
    is_whole = "one.scrollWidth <= one.clientWidth && one.getBoundingClientRect().right <= innerWidth"
    assert browser.each("#rows [aria-pressed=true] .method, #function h2 .method",
                        f"[one.textContent, {is_whole}]") == [["insert_or_assign", True]] * 2


def test_long_names_are_split_around_their_method(page, source):
    names = {
        "void std::sort<std::pair<int, long>*>(int*, a::b)": ["std::", "sort<…>", "(int*, a::b)"],
        "a::b<c::d<e>, f::g>::operator<<(int) const": ["a::b<…>::", "operator<<", "(int) const"],
        "(anonymous namespace)::run(void (*)(x::y))": ["(anonymous namespace)::", "run", "(void (*)(x::y))"],
        "f(int)::{lambda(a::b)#1}::operator()(a::b)": ["f(int)::{lambda(a::b)#1}::", "operator()", "(a::b)"],
        "operator new(unsigned long)": ["", "operator new", "(unsigned long)"],
        "std::vector<int> make<int>()": ["", "make<int>", "()"],
        "<alloc::vec::Vec<T> as core::ops::Drop>::drop": ["<…>::", "drop", ""],
        "net/http.(*conn).serve": ["", "net/http.(*conn).serve", ""],
    }
    module = re.sub(r"(?m)^(import .*|export )", "", (source / "src/export/page/names.js").read_text())
    assert page.evaluate(f"{{ {module} {json.dumps(list(names))}.map(splitName) }}") == list(names.values())


def test_names_stay_text_and_nothing_is_loaded(browser, server, page_of):
    page = page_of(server, "--title", HARD_NAME, "--by-command")
    assert not re.search(r"https?:|<link|<script src|@import", page.read_text())
    browser.open(page.as_uri())
    assert browser.text("h1") == HARD_NAME and (HARD_NAME, "app") in table_of(browser)
    assert not browser.each("img")
    assert {("solver", 62.5), ("waiter", 6.25)} <= set(graph_of(browser))


def test_deep_random_stacks_give_a_small_page_that_says_what_it_estimates(browser, stage, code, page_of,
                                                                          report):
    draw, callers = random.Random(1), [code[name] + 1 for name in ("parse", "walk", "solve", "parse_number")]
    with stage() as scene:
        for ms in range(8000):
            stack = scene.stack([code["main"] + 1] * 60 + draw.choices(callers, (6, 2, 1, 1), k=120))
            scene.record("sample", ms * MS, (100, 100), stack, MS)
        for ms, rare in enumerate(("hit", "miss", "json:hit", "json:miss"), 8000):
            scene.record("sample", ms * MS, (100, 100), scene.stack([code[rare]]), MS)
    page = page_of(scene.path)
    assert page.stat().st_size < 1_000_000
    browser.open(page.as_uri())
    assert table_of(browser) == table_for(report(scene.path))
    assert "estimates" in browser.text("#estimate") and browser.text("#flame-caption").startswith("Estimated")

    whole = graph_of(browser)
    browser.evaluate("document.getElementById('flame-window').focus()")
    browser.press(*["ArrowUp"] * 61)
    assert float(browser.text("#details").split("%")[0]) == pytest.approx(60, abs=3)
    browser.press("ArrowUp", "Enter")
    browser.click("#reset-zoom")
    browser.paint()
    assert graph_of(browser) == whole
    assert browser.evaluate("document.getElementById('flame-window').scrollTop") == 0


def test_a_page_without_samples_or_names_says_why(browser, stage, server, page_of):
    def notices(recording, *options):
        browser.open(page_of(recording, *options).as_uri())
        return browser.text("#notices")

    with stage() as empty:
        pass
    assert re.search("no samples.*-F", notices(empty.path))
    assert re.search("1,600 samples passed the filters", notices(server, "--tid", "7"))
    with stage(values=0) as scene:
        scene.map(100, 3 << 40, "/gone/libmissing.so")
        scene.record("sample", 0, (100, 100), scene.stack([(3 << 40) + 64]), MS)
    assert re.search("no function name.*libmissing.so.*debug symbols.*No stacks.*-g", notices(scene.path))


def test_events_stay_apart_and_losses_show(browser, build, code, program, page_of, tmp_path):
    with Scene(build, tmp_path / "two.data") as scene:
        scene.event("cpu-clock", TIMER)
        scene.event("page-faults", PAGE_FAULTS)
        scene.map(100, 1 << 40, program)
        scene.record("sample", 0, (100, 100), scene.stack([code["solve"]]), MS, 0)
        scene.record("loss", MS, (100, 100), 1234)
        scene.record("sample", 2 * MS, (100, 100), scene.stack([code["parse"]]), 7, 1)
    browser.open(page_of(scene.path).as_uri())
    assert "Lost1,234" in browser.text("#figures") and lanes_of(browser, "bad") == {"lost": ["1,234"]}
    assert list(table_of(browser)) == [("solve", "app")]
    browser.evaluate("document.getElementById('event').focus()")
    browser.press("ArrowDown")
    browser.reload()
    assert list(table_of(browser)) == [("parse", "app")] and "7 page-faults" in browser.text("#rows-caption")
    assert browser.each("#event", "one.value") == ["page-faults"]


@pytest.fixture(scope="module")
def tally(stage, code):
    """Two threads take turns to write neighbouring 4-byte fields. The second stops half way."""
    store_that_missed = 1 << 2 | (1 << 2 | 1 << 3) << 5
    with stage("mem-stores", MEMORY_STORES, values=ADDRESS | DATA_SOURCE, precision=2) as scene:
        stacks = [scene.stack([code[name]]) for name in ("hit", "miss")]
        for i in range(2000):
            if i % 2 == 0 or i < 1000:
                scene.record("sample", i * 10_000, (100, 101 + i % 2), stacks[i % 2], 1, 0,
                             0x7000 + i % 2 * 4, store_that_missed)
    return scene.path


@needs_x86
def test_the_memory_view_follows_the_choice_and_leads_to_lines(browser, tally, page_of, perfscope):
    def check(*options):
        memory = json.loads(perfscope("memory", tally, "--format", "json", *options).stdout)
        assert [row[:3] for row in browser.rows(".members")] == [
            [share(field["memory-bound"], memory["samples"]), share(field["samples"], memory["samples"]),
             field["name"]] for field in memory["types"][0]["members"]]
        return [row[1] for row in browser.rows(".members")]

    browser.open(page_of(tally, "--source", command="memory").as_uri())
    assert check() == ["66.67%", "33.33%", "0.00%"]
    browser.click("#costs button", ".misses")
    [row] = browser.rows(".touchers")
    assert (row[1], row[2], row[4]) == ("33.33%", "miss", "counts->misses = 1;")
    browser.click(".touchers button", "miss")
    assert browser.text("#function h2") == "miss"

    browser.click(".lane.tid button", "102")
    assert check("--tid", "102") == ["0.00%", "100.00%", "0.00%"]
    browser.click("#clear")
    browser.drag(".chart", 0.6, 0.9)
    assert check(*shlex.split(browser.text("#command code"))) == ["100.00%", "0.00%", "0.00%"]


@needs_x86
def test_shared_accesses_have_their_real_width(browser, tally, page_of):
    browser.open(page_of(tally, command="memory").as_uri(), width=390)
    line = browser.each("#sharing .line-bytes", "one.getBoundingClientRect().toJSON()")[0]
    pieces = browser.each("#sharing .bytes", "one.getBoundingClientRect().toJSON()")
    assert [[round(64 * (piece[edge] - line["left"]) / line["width"]) for edge in ("left", "right")]
            for piece in pieces] == [[0, 4], [4, 8]]
    assert "false sharing in tally" in browser.text("#sharing")
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")


@needs_x86
def test_a_real_programs_advice_and_layout_are_on_the_page(browser, build, perfscope, page_of, tmp_path):
    recording = tmp_path / "particles.data"
    memory = json.loads(perfscope("memory", "--save", recording, "-F", "2000", "--format", "json", "--",
                                  build / "examples/particles").stdout)
    browser.open(page_of(recording, command="memory").as_uri())
    [advice], particle = memory["advice"], memory["types"][0]
    assert browser.text("#advice pre") == advice["declaration"] and advice["evidence"] in browser.text(
        "#advice")
    assert f"{advice['saving']['high']:.0%} of the time" in browser.text("#advice h3")
    position = particle["members"][0]
    assert browser.each(".layout .bytes", "one.title")[0].startswith(
        f"position: 8 bytes at 0, {position['samples']:,} sample")

    # Choosing the only thread counts every sample again, in the browser.
    whole, verdict = browser.rows("#costs"), perfscope("memory", recording).stdout.splitlines()[0]
    assert browser.text(".verdict") == verdict
    if "ptrace" in perfscope("report", recording).stdout:
        pytest.skip("samples through ptrace differ in weight, and the page rounds shares in its own way")
    browser.click(".lane.tid button")
    assert "selection" in browser.text("#costs .caption") and browser.rows("#costs") == whole
    assert browser.text(".verdict") == verdict[:-1] + ", in the selection."
