// Runs the commands that talk to a forge. They do not block, since the forge may be the test itself.
import assert from "node:assert/strict";

export function commands(w) {
  const run = (...words) => w.start(...words).done;
  const ok = async (...words) => {
    const { status, stdout, stderr } = await run(...words);
    assert.equal(status, 0, `${words.join(" ")} exited with ${status}\n${stdout}${stderr}`);
    return stdout.replace(/\n$/, "");
  };
  return {
    run,
    ok,
    /** Opens a request, and returns its review's id. */
    open: (...named) => ok("review", "--no-wait", "--pr", ...named),
    /** Requires a failure with this exit status, whose message matches. */
    async fails(status, pattern, ...words) {
      const result = await run(...words);
      assert.match(result.stderr, pattern);
      assert.equal(result.status, status);
      return result;
    },
    comments: () => w.json("comment", "list"),
    drafts: () => w.json("comment", "list").filter(({ state }) => state === "draft"),
  };
}
