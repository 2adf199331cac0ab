/** A task in Benchgate's own format: the agent gets a copy of the workspace, and nothing else of the task. */
import { quote } from "../../util/shell.ts";
import type { OpenTaskEnvironment } from "./scene.ts";
import { reclaim } from "./verify/restore.ts";
import { verify } from "./verify/verifier.ts";
import { watchChanges } from "./workspace/changes.ts";
import { overlayMount, scriptCall } from "./workspace/overlay.ts";
import { startingFiles, workspaceMount } from "./workspace/setup.ts";

export const openWorkspaceScene: OpenTaskEnvironment = async (workshop, exercise, folder, visitor, context) => {
  const { sandbox, copies } = workshop;
  const { task, limits } = exercise;
  const original = await startingFiles(workshop, exercise, `${folder}/workspace`, context);
  const workspace = await copies.take(original);
  const mount = workspaceMount(workspace);
  const plan = { ...visitor, mounts: [...visitor.mounts, mount], limits, needs: task.spec.needs };
  const cell = await sandbox.open(plan).catch((error) => {
    copies.discard(workspace);
    throw error;
  });
  const changes = await watchChanges(original, workspace);
  return {
    cell,
    cwd: cell.pathOf(mount),
    env: {},
    play: (act) => act(task.spec.prompts, Infinity),
    async solve(overlay) {
      const from = overlayMount(task, folder, overlay);
      const solver = await sandbox.open({ ...plan, mounts: [mount, from] });
      const command = {
        script: layOver(quote(solver.pathOf(from))),
        cwd: solver.pathOf(mount),
        keepReply: true,
        timeoutS: task.spec.timeout,
      };
      return solver.run({ ...command, signal: context.signal }).finally(() => solver.close());
    },
    async changes() {
      await reclaim(workspace);
      return changes.finish();
    },
    verify: (account) =>
      verify(workshop, exercise, { workspace, original, tests: `${folder}/tests`, ...account }, context.signal),
    async close() {
      changes.stop();
      await cell.close(copies.discard);
      copies.discard(workspace);
    },
  };
};

function layOver(overlay: string): string {
  const files = "-mindepth 1 -maxdepth 1 ! -name solve.sh ! -name transcript.json";
  const copy = `find ${overlay} ${files} -exec sh -c 'cp -RPf -- "$@" .' sh {} + || exit`;
  return `${copy}\nif [ -f ${overlay}/solve.sh ]; then ${scriptCall(`${overlay}/solve.sh`)}; fi`;
}
