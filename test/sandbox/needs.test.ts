import { execFileSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import { openSandbox } from "../../src/worker/sandbox/open.ts";
import { describeWith } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";
import { useRunner } from "../trial/support.ts";

const USES = {
  python3: "python3 -c 'import json, sqlite3; print(6 * 7)'",
  "g++": "printf '#include <cstdio>\\nint main() { puts(\"42\"); }' > a.cc && g++ -fsanitize=address a.cc && ./a.out",
  go: "echo 'package main; func main() { println(42) }' > a.go && go tool compile -p main a.go && echo 42",
  chromium:
    "echo '<script>document.write(6 * 7)</script>' > a.html && chromium --headless --no-sandbox --disable-gpu " +
    "--dump-dom a.html 2>/dev/null | grep -o 42",
};

describeWith(["bubblewrap"], "in bubblewrap, a program that a task needs", () => {
  const world = useRunner(() => openSandbox("bubblewrap"));

  for (const [need, use] of Object.entries(USES))
    describeWith([need], need, () => {
      test("works", async () => {
        expect((await world.run(use, { task: { needs: [need] } })).detail.agentOutput).toBe("42\n");
      });
    });

  test("is found behind a version manager's shim, and shown without its settings", async () => {
    const home = scratch({
      ".toyenv/shims/toy": "#!/bin/sh\nexit 1",
      ".toyenv/bin/toyenv": '#!/bin/sh\necho "$(dirname "$(dirname "$0")")/versions/1/bin/$2"',
      ".toyenv/versions/1/bin/toy": '#!/bin/sh\ncd "$(dirname "$0")/.."; cat */*.txt',
      ".toyenv/versions/1/lib/library.txt": "library",
      ".toyenv/versions/1/etc/token.txt": "canary",
    });
    execFileSync("chmod", ["-R", "a+rX", `${home}/.toyenv`]);
    vi.stubEnv("PATH", `${home}/.toyenv/shims:${process.env.PATH}`);
    const { detail } = await world.run("toy", { task: { needs: ["toy"], verify: "toy" } });
    expect([detail.agentOutput, detail.verifierOutput]).toEqual(["library", "library"]);
  });
});
