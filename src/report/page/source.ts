/** Where a page's data comes from: the server, or the file itself. */
import { useEffect, useState } from "preact/hooks";
import type { TrialDetail } from "../../domain/job.ts";
import type { AssessmentView, Page } from "../page-data/page.ts";

/** Often enough to look live, and seldom enough that an open tab costs the server little. */
const POLL_MS = 2000;

/** Follows a running assessment. `stale` is true while the server cannot be reached or wants a new sign-in. */
export function useLivePage(first: Page): { page: Page; stale: boolean } {
  const [state, setState] = useState({ page: first, stale: false });
  useEffect(() => {
    const { page } = state;
    if (!page.url || page.assessment?.status !== "running") return;
    const timer = setTimeout(async () => {
      if (document.hidden) return setState({ ...state });
      const assessment = await fetchJson<AssessmentView>(`${page.url}/data`).catch(() => undefined);
      setState({ page: assessment ? { ...page, assessment } : page, stale: !assessment });
    }, POLL_MS);
    return () => clearTimeout(timer);
  }, [state]);
  return state;
}

/** A trial's detail, or a sentence that says why there is none. Absent while it loads. */
export function useDetail(url: string | undefined, trial: number | undefined): TrialDetail | string | undefined {
  const [loaded, setLoaded] = useState<{ trial: number; detail: TrialDetail | string }>();
  useEffect(() => {
    if (trial === undefined) return;
    let wanted = true;
    (url ? served(url, trial) : embedded(trial))
      .catch(() => "This trial could not be loaded. Reload the page to try again.")
      .then((detail) => wanted && setLoaded({ trial, detail }));
    return () => {
      wanted = false;
    };
  }, [url, trial]);
  if (trial === undefined) return "No trial has finished on this side.";
  return loaded?.trial === trial ? loaded.detail : undefined;
}

async function served(url: string, trial: number): Promise<TrialDetail | string> {
  return (await fetchJson<TrialDetail | null>(`${url}/trials/${trial}`)) ?? "This trial's transcript is not kept.";
}

async function embedded(trial: number): Promise<TrialDetail | string> {
  // The details come after the script, so that the page is usable before they have been read.
  if (document.readyState === "loading")
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  const text = document.getElementById(`trial-${trial}`)?.textContent;
  if (!text)
    return "This trial's transcript is not in this file. benchgate report --task NAME puts a task's trials first.";
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function fetchJson<Value>(url: string): Promise<Value> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.json();
}
