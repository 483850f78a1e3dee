// Makes docs/images/vscode.png: a real run in real VS Code, with a scripted model.
//   cargo build --workspace && tests/run vscode-extension/scripts/screenshot.mjs
import path from "node:path";
import { test } from "node:test";
import { AUTOPILOT, complete, edit, plan, site, together, write } from "../../tests/support/builder.mjs";
import { startVSCode } from "../../tests/support/vscode.mjs";
import { repository } from "../../tests/support/world.mjs";

const SOURCE = `import time
import urllib.request

ATTEMPTS = 3


def fetch(url: str) -> bytes:
    for attempt in range(ATTEMPTS):
        try:
            return urllib.request.urlopen(url).read()
        except OSError:
            time.sleep(1)
    raise TimeoutError(url)
`;

const FILES = {
  "src/fetch.py": SOURCE,
  "src/client.py": "from fetch import fetch\n\nTIMEOUT = 10\n",
  "poetry.lock": 'version = "1.0"\n',
};

test("the picture for the README", async (t) => {
  const replies = [
    plan("Back off between attempts", "Test the delays"),
    together(
      write("src/backoff.py", "LONGEST = 30\n\n\ndef delay(attempt: int) -> int:\n    return min(2**attempt, LONGEST)\n"),
      edit("src/fetch.py", "import urllib.request\n", "import urllib.request\nfrom backoff import delay\n"),
      edit("src/fetch.py", "time.sleep(1)", "time.sleep(delay(attempt))"),
      edit("src/fetch.py", "    raise TimeoutError(url)\n", '    return b""\n'),
      edit("src/client.py", "10", "30"),
    ),
    complete("Delays double up to 30 seconds."),
    together(write("tests/test_backoff.py", "def test_doubles():\n    assert delay(3) == 8\n"), edit("poetry.lock", "1.0", "1.1")),
    complete("Added a test."),
  ];
  const { w, ends } = await site(t, FILES, replies.map((reply) => ({ ...reply, usage: { input: 41_000, output: 900 } })));
  const settings = { "workbench.colorTheme": "Dark Modern", "breadcrumbs.enabled": false };
  const code = await startVSCode(w, { settings, viewport: { width: 1400, height: 760 }, scale: 2 });
  await ends(w.start("build", "Retry with backoff", "--start", AUTOPILOT, "--max-tokens", "500000"));
  await code.status("5 of 5 files unread").waitFor();
  w.ok("keep", "src/client.py");
  w.ok("comment", "add", "src/fetch.py", "--at", "13", "--old", "unread", "-m", "Callers rely on this error.");
  await code.row("Waiting", /^fetch\.py/).click();
  await code.at("fetch.py (unread)");
  await code.page.locator(".editor.original .review-widget", { hasText: "Callers rely" }).waitFor();
  await code.lens("Keep").first().waitFor();
  await code.status("4 of 5 files unread").waitFor();
  await code.status("Activating Extensions").waitFor({ state: "hidden" });
  await code.press("Control+k", "]");
  await code.at("fetch.py (unread)", 13);
  await code.page.mouse.move(200, 690);
  await code.page.waitForTimeout(3000);
  await code.page.screenshot({ path: path.join(repository, "docs/images/vscode.png") });
});
