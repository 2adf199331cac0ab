/** The images of Harbor tasks. Those tasks run in containers whatever sandbox the worker has for its own. */

import type { HarborSpec, ImageSource } from "../../../domain/harbor.ts";
import type { Task } from "../../../domain/task.ts";
import { digestOfValue } from "../../../util/digest.ts";
import { messageOf } from "../../../util/errors.ts";
import type { Image } from "../../sandbox/containers/container-run.ts";
import { type Images, openImages } from "../../sandbox/containers/images.ts";
import { UnmetNeed } from "../../sandbox/sandbox.ts";
import { FaultError } from "../fault.ts";
import { createSharing } from "../sharing.ts";

const OFFLINE_BUILD = "\nImages are built offline unless BENCHGATE_CONTAINER_NETWORK is `images` or `tasks`.";

export interface Harbor {
  /** Rejects with an UnmetNeed if this worker cannot run the task. */
  imagesFor(spec: HarborSpec): Promise<Images>;
  /** `folder` is the unpacked task. */
  imageOf(images: Images, task: Task, folder: string, source: ImageSource, signal: AbortSignal): Promise<Image>;
}

export function createHarbor(): Harbor {
  const share = createSharing<Image>();
  let opened: Images | undefined;
  return {
    async imagesFor({ downloader }) {
      opened ??= await openImages();
      if (!downloader || opened.network === "tasks") return opened;
      throw new UnmetNeed(
        `${downloader} downloads, and tasks are offline here. Move the download into the task's image, or set ` +
          "BENCHGATE_CONTAINER_NETWORK=tasks, which puts the agent online too.",
      );
    },
    imageOf(images, task, folder, source, signal) {
      // A task that was damaged is unpacked to a new folder, so an image that was built from the damage is not used again.
      const key = digestOfValue([task.digest, source, folder]);
      return share(key, signal, async (wanted) => {
        try {
          if ("name" in source) return await images.named(source.name, wanted);
          return await images.built(key, `${folder}/${source.folder}`, source.timeoutS, wanted);
        } catch (error) {
          const hint = "folder" in source && images.network === "none" ? OFFLINE_BUILD : "";
          throw new FaultError("setup", `${task.name} has no image: ${messageOf(error)}${hint}`);
        }
      });
    },
  };
}
