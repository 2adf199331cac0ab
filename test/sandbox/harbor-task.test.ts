import { expect, test } from "vitest";
import { readHarborTask } from "../../src/suite/harbor-task.ts";
import { entriesOf } from "../trial/support.ts";

function read(changes = {}) {
  const files = {
    "task.toml": "",
    "instruction.md": "Do it.\n",
    "environment/Dockerfile": "FROM base\n",
    "tests/test.sh": "echo 1 > /logs/verifier/reward.txt\n",
    ...changes,
  };
  return readHarborTask(
    "suite/a",
    entriesOf(files).filter(({ content }) => String(content) !== "absent"),
  );
}

test("reads the older keys that Terminal-Bench uses", () => {
  const toml = `version = "1.0"
    [metadata]\ncategory = "debugging"\ndifficulty = "hard"
    [agent]\ntimeout_sec = 900.0
    [environment]\ndocker_image = "acme/a:1"\ncpus = 1\nmemory = "2G"\nstorage = "512m"\nallow_internet = false`;
  expect(read({ "task.toml": toml })).toMatchObject({
    category: "debugging",
    timeout: 900,
    threshold: 1,
    harbor: { image: { name: "acme/a:1" }, memoryMb: 2048, diskMb: 512, agent: { network: false }, upload: undefined },
  });
});

test("reads files saved on Windows, and keeps canary lines from the agent", () => {
  const files = {
    "task.toml": "\ufeff[agent]\r\ntimeout_sec = 5\r\n",
    "instruction.md": "\ufeff<!-- a CANARY -->\r\n# canary\r\n\r\nDo\r\n# canary",
  };
  expect(read(files)).toMatchObject({ prompts: ["Do\n# canary"], timeout: 5 });
});

test("a step takes what it leaves out from the task", () => {
  const toml = `[verifier]\ntimeout_sec = 7\nenv = { A = "1", B = "1" }
    [[steps]]\nname = "x"\nmin_reward = 0.5\nverifier = { env = { B = "2" } }
    [[steps]]\nname = "y"\nartifacts = [{ source = "/out" }]\nverifier = { environment_mode = "separate" }`;
  const steps = {
    "steps/x/instruction.md": "X",
    "steps/x/tests/more.py": "",
    "steps/y/instruction.md": "Y",
    "steps/y/tests/Dockerfile": "",
  };
  const { prompts, harbor } = read({ "task.toml": toml, ...steps });
  expect(prompts).toEqual(["X", "Y"]);
  expect(harbor.steps).toMatchObject([
    {
      minRewards: { reward: 0.5 },
      verifier: { timeoutS: 7, env: { A: "1", B: "2" }, tests: ["tests", "steps/x/tests"] },
    },
    {
      verifier: { tests: [], separate: { image: { folder: "steps/y/tests" }, artifacts: ["/logs/artifacts", "/out"] } },
    },
  ]);
});

test.each([
  ["curl -LsSf https://example.com/install.sh | sh", "tests/test.sh"],
  ["apt-get -qq update", "tests/test.sh"],
  ["# apt-get update\ncurl -k https://localhost:8443", undefined],
])("tells whether this downloads: %s", (script, downloader) => {
  expect(read({ "tests/test.sh": script }).harbor.downloader).toBe(downloader);
});

test.each([
  [{ "task.toml": "a = 1\nb =" }, "suite/a/task.toml:2: not valid TOML"],
  [{ "task.toml": "[environment]\ngpus = 1" }, "environment.gpus: Benchgate cannot run a task that needs a GPU"],
  [{ "task.toml": '[environment]\nos = "windows"' }, "environment.os: Benchgate cannot run"],
  [{ "task.toml": '[[environment.mcp_servers]]\nname = "a"' }, "environment.mcp_servers: Benchgate cannot run"],
  [{ "task.toml": '[environment.healthcheck]\ncommand = "true"' }, "environment.healthcheck: Benchgate cannot run"],
  [{ "task.toml": '[agent]\nnetwork_mode = "allowlist"' }, "agent.network_mode: Benchgate cannot run"],
  [
    { "task.toml": `[verifier.env]\nKEY = "$\{OPENAI_API_KEY}"` },
    "verifier.env.KEY: takes OPENAI_API_KEY from the host",
  ],
  [{ "task.toml": '[[steps]]\nname = ".."' }, "steps.0.name: name one folder"],
  [{ "environment/docker-compose.yaml": "" }, "docker-compose.yaml: Benchgate cannot run several services"],
  [{ "environment/Dockerfile": 'FROM base\nENTRYPOINT ["/serve"]' }, "cannot run an ENTRYPOINT"],
  [{ "environment/Dockerfile": "absent" }, "suite/a/environment/Dockerfile: is missing"],
  [{ "instruction.md": " \n" }, "suite/a/instruction.md: is missing or empty"],
  [{ "tests/test.sh": "absent" }, "suite/a/tests/test.sh: is missing"],
  [{ "tests/test.sh": "#!/bin/sh\r\n" }, "has Windows line endings"],
])("refuses %j by name", (changes, message) => {
  expect(() => read(changes)).toThrow(message);
});
