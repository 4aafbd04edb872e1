"""Drives a headless Chromium through the DevTools protocol, over pipes, with real clicks and keys."""

import base64
import fcntl
import json
import os
import select
import subprocess
from urllib.parse import urlsplit

FLAGS = ("--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-sync "
         "--disable-background-networking --disable-component-update --disable-extensions --no-proxy-server "
         "--disable-smooth-scrolling --disable-dev-shm-usage").split()
NO_NETWORK = "--host-resolver-rules=MAP * ~NOTFOUND"
PATIENCE = 200  # seconds without a word from the browser
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39,
             "ArrowDown": 40}

# The first element of a selector whose text is, or else contains, some text.
FIND = """((selector, text) => {
    const all = [...document.querySelectorAll(selector)];
    const found = all.find(one => one.textContent === text) ??
                  all.find(one => one.textContent.includes(text));
    if (!found)
        throw new Error(`no ${selector} has "${text}"`);
    return found;
})"""


class Browser:
    def __init__(self, program, directory):
        (commands, self.commands), (self.answers, answers) = os.pipe(), os.pipe()

        def place_pipes():
            for number, end in enumerate([fcntl.fcntl(end, fcntl.F_DUPFD, 5) for end in (commands, answers)],
                                         3):
                os.dup2(end, number)

        flags = [*FLAGS, NO_NETWORK, f"--user-data-dir={directory}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        self.process = subprocess.Popen([program, *flags, "about:blank"], close_fds=False,
                                        preexec_fn=place_pipes, stdout=subprocess.DEVNULL,
                                        stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(answers)
        self.unread, self.last_id, self.session, self.events = b"", 0, None, []
        target = self.send("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.send("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log"):
            self.send(f"{domain}.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        os.close(self.commands)  # which ends the browser
        self.process.wait(PATIENCE)
        os.close(self.answers)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], PATIENCE)[0], "the browser does not answer"
            more = os.read(self.answers, 1 << 20)
            assert more, "the browser has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(message)
        if "method" in message:
            self.events.append(message)
        return message

    def send(self, method, **parameters):
        self.last_id += 1
        session = {"sessionId": self.session} if self.session else {}
        message = {"id": self.last_id, "method": method, "params": parameters, **session}
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.last_id:
            continue
        assert "error" not in answer, answer
        return answer["result"]

    def errors(self):
        """Uncaught exceptions and what the console logged, such as a blocked request, since the last call."""
        errors = [event["params"] for event in self.events
                  if event["method"] in ("Runtime.exceptionThrown", "Log.entryAdded")]
        self.events.clear()
        return errors

    def evaluate(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer["result"].get("description")
        return answer["result"].get("value")

    def load(self, method, **parameters):
        known = len(self.events)
        self.send(method, **parameters)
        while not any(event["method"] == "Page.loadEventFired" for event in self.events[known:]):
            self.receive()
        self.evaluate("""new Promise((resolve, reject) => {
            addEventListener("error", ({message}) => reject(new Error(message)));
            (function poll() { document.getElementById("loading") ? setTimeout(poll, 2) : resolve(); })();
        })""")

    def open(self, url, width=1400, height=1000, dark=False):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1,
                  mobile=False)
        self.send("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": "dark" if dark else "light"}])
        # A new query each time, since a change of the fragment alone would load nothing.
        self.load("Page.navigate", url=urlsplit(url)._replace(query=str(self.last_id)).geturl())

    def reload(self):
        self.load("Page.reload")

    def back(self):
        self.evaluate("new Promise(done => { addEventListener('popstate', () => done()); history.back(); })")

    def paint(self):
        self.evaluate("new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)))")

    def each(self, selector, expression="one.textContent"):
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(one => {expression})")

    def text(self, selector):
        return self.each(selector)[0]

    def rows(self, selector):
        return self.each(f"{selector} tbody tr", "[...one.cells].map(cell => cell.textContent)")

    def box(self, selector, text=""):
        """Scrolls to an element, and gives its rectangle."""
        return self.evaluate(f"""(one => {{
            one.scrollIntoView({{block: "nearest", inline: "nearest"}});
            return one.getBoundingClientRect().toJSON();
        }})({FIND}({json.dumps(selector)}, {json.dumps(text)}))""")

    def mouse(self, kind, box, fraction=0.5):
        self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                  x=box["x"] + fraction * box["width"], y=box["y"] + box["height"] / 2)

    def click(self, selector, text=""):
        box = self.box(selector, text)
        self.paint()
        self.mouse("mousePressed", box)
        self.mouse("mouseReleased", box)

    def drag(self, selector, start, end):
        box = self.box(selector)
        self.paint()
        for kind, fraction in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.mouse(kind, box, fraction)

    def press(self, *keys):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            for kind in ("keyDown", "keyUp"):
                self.send("Input.dispatchKeyEvent", type=kind, key=key, text=text * (kind == "keyDown"),
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def screenshot(self, path):
        width, height = self.evaluate("scrollTo(0, 0), [innerWidth, document.documentElement.scrollHeight]")
        shot = self.send("Page.captureScreenshot", captureBeyondViewport=True,
                         clip={"x": 0, "y": 0, "width": width, "height": height, "scale": 1})
        path.write_bytes(base64.b64decode(shot["data"]))
