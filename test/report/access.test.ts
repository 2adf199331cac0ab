import { afterAll, beforeAll, expect, test } from "vitest";
import { simulateAssessment } from "../../bench/report-data.ts";
import { createWeb } from "../../src/server/web/app.ts";
import { shownTrials } from "../../src/store/reports.ts";
import { scratch } from "../support/scratch.ts";
import { startPages } from "./page-server.ts";

let site;
let secret;
let open;
let secretTrial;

const assess = (repository) =>
  simulateAssessment(site.store, { tasks: 4, broken: 2, repeats: 3, assessment: { repository } });

beforeAll(async () => {
  site = await startPages(scratch());
  [secret, open] = [await assess("acme/secret"), await assess("acme/open")];
  secretTrial = (await shownTrials(site.store.db, secret)).trials[0].id;
});
afterAll(() => site.close());

const get = (url, cookie = "") => fetch(new URL(url, site.url), { redirect: "manual", headers: { cookie } });
const cookieOf = (response) =>
  response.headers
    .getSetCookie()
    .map((each) => each.split(";")[0])
    .join("; ");

async function approach(login) {
  const first = await get(`/assessments/${secret.id}?task=task-1`);
  const granted = await get(first.headers.get("location"), `user_session=${login}`);
  return { callback: granted.headers.get("location"), cookie: cookieOf(first) };
}

async function signIn(login) {
  const { callback, cookie } = await approach(login);
  return cookieOf(await get(callback, cookie));
}

test("a reader comes back from GitHub to the page they asked for, and holds no token", async () => {
  const { callback, cookie } = await approach("reader");
  const back = await get(callback, cookie);
  expect(back.headers.get("location")).toBe(`${site.url}/assessments/${secret.id}?task=task-1`);
  expect(back.headers.getSetCookie().at(-1)).toMatch(/^benchgate-session=(?!ghu_).*HttpOnly.*SameSite=Lax/);
  const page = await get(`/assessments/${secret.id}`, cookieOf(back));
  expect(await page.text()).toContain("task-1");
  expect(page.headers.get("cache-control")).toBe("no-store");
});

test.each(["nobody", "stranger"])("to %s, a private repository looks like one that does not exist", async (who) => {
  const cookie = who === "nobody" ? "" : await signIn(who);
  const answer = async (path) => {
    const response = await get(path, cookie);
    return [response.status, response.headers.get("location")?.split("?")[0], await response.text()];
  };
  for (const rest of ["", "/data", `/trials/${secretTrial}`])
    expect(await answer(`/assessments/${secret.id}${rest}`)).toEqual(await answer(`/assessments/none${rest}`));
  expect(await answer("/repositories/acme/secret")).toEqual(await answer("/repositories/acme/none"));
});

test("a public assessment needs no sign-in, and is no way to another's trials", async () => {
  expect((await get(`/assessments/${open.id}`)).status).toBe(200);
  expect((await get("/repositories/Acme/Open")).status).toBe(200);
  expect(await (await get(`/assessments/${open.id}/trials/${secretTrial}`)).json()).toBeNull();
});

test("a sign-in works only in the browser that began it, and only once", async () => {
  const { callback, cookie } = await approach("reader");
  expect((await get(callback)).status).toBe(400);
  expect((await get(callback, (await approach("stranger")).cookie)).status).toBe(400);
  expect((await get(callback, cookie)).status).toBe(302);
  expect((await get(callback, cookie)).status).toBe(400);
});

test("signing out ends the session on the server", async () => {
  const cookie = await signIn("reader");
  await get("/auth/sign-out", cookie);
  expect((await get(`/assessments/${secret.id}/data`, cookie)).status).toBe(404);
});

test("when GitHub fails, nobody gets in, and the failure is not remembered", async () => {
  const cookie = await signIn("reader");
  site.github.fail({ kind: "error", on: /GET \/repos\/acme\/secret/ });
  expect((await get(`/assessments/${secret.id}`, cookie)).status).toBe(404);
  expect((await get(`/assessments/${secret.id}`, cookie)).status).toBe(200);
});

test("a name that the App no longer sees opens nothing, whoever has it now", async () => {
  site.github.createRepository("acme/retaken", { files: { README: "" }, private: false });
  site.uninstalled.add("acme/retaken");
  const { id } = await assess("acme/retaken");
  expect((await get(`/assessments/${id}`, await signIn("stranger"))).status).toBe(404);
});

test("an Enterprise Server's public repository is closed if GitHub hides it from anonymous callers", async () => {
  const web = createWeb({ ...site.options, visibilityOf: async () => "public" });
  expect((await web.request(`/assessments/${secret.id}`)).status).toBe(302);
});

test("with no client id, a private page says what the operator must set", async () => {
  const web = createWeb({ ...site.options, github: { apiUrl: site.options.github.apiUrl } });
  const response = await web.request(`/assessments/${secret.id}`);
  expect(response.status).toBe(404);
  expect(await response.text()).toContain("GITHUB_CLIENT_ID");
});
