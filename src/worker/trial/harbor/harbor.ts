/** The engine and the images of Harbor tasks. Those tasks run in containers whatever sandbox the worker has. */
import type { HarborSpec, ImageSource } from "../../../domain/harbor.ts";
import type { Task } from "../../../domain/task.ts";
import { digestOfValue } from "../../../util/digest.ts";
import { messageOf } from "../../../util/errors.ts";
import { type Image, imageNamed } from "../../sandbox/containers/engine.ts";
import { buildImage, openRootlessEngine, type RootlessEngine } from "../../sandbox/containers/images.ts";
import { UnmetNeed } from "../../sandbox/sandbox.ts";
import { FaultError } from "../fault.ts";
import { createSharing } from "../sharing.ts";

const OFFLINE_HINT = "\nImages are built offline unless BENCHGATE_CONTAINER_NETWORK is `images` or `tasks`.";

export interface Harbor {
  /** Rejects with an UnmetNeed if this worker cannot run the task. */
  engineFor(spec: HarborSpec): Promise<RootlessEngine>;
  /** Pulls or builds an image, once for all the trials that wait for it. `folder` is the unpacked task. */
  imageOf(engine: RootlessEngine, task: Task, folder: string, source: ImageSource, signal: AbortSignal): Promise<Image>;
}

export function createHarbor(): Harbor {
  const share = createSharing<Image>();
  let opened: RootlessEngine | undefined;
  return {
    async engineFor({ downloader }) {
      opened ??= await openRootlessEngine();
      if (!downloader || opened.network === "tasks") return opened;
      throw new UnmetNeed(
        `${downloader} downloads, and tasks are offline here. Move the download into the task's image, or set ` +
          "BENCHGATE_CONTAINER_NETWORK=tasks, which puts the agent online too.",
      );
    },
    imageOf(engine, task, folder, source, signal) {
      // A damaged task is unpacked again to a new folder, so an image that was built from the damage is not reused.
      const key = digestOfValue([task.digest, source, folder]);
      return share(key, signal, async (wanted) => {
        try {
          if ("name" in source) return await imageNamed(engine, source.name, wanted);
          return await buildImage(engine, { ...source, key, folder: `${folder}/${source.folder}` }, wanted);
        } catch (error) {
          const hint = "folder" in source && engine.network === "none" ? OFFLINE_HINT : "";
          throw new FaultError("setup", `${task.name} has no image: ${messageOf(error)}${hint}`);
        }
      });
    },
  };
}
