import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import addFormats from "ajv-formats";
import { extract } from "tar";
import { scratch } from "../support/scratch.ts";

const CACHE = join(import.meta.dirname, "../../node_modules/.cache/github-schemas");
const FILE = "package/generated/api.github.com.json";

/** One file of a package that is too large to depend on: @octokit/openapi unpacks to 400 MB. */
async function descriptionIn(spec) {
  const kept = join(CACHE, `${spec.replace(/\W/g, "-")}.json`);
  if (!existsSync(kept)) {
    const cwd = scratch();
    const tarball = execFileSync("npm", ["pack", "--silent", spec], { cwd, encoding: "utf8" }).trim();
    mkdirSync(CACHE, { recursive: true });
    await extract({ file: join(cwd, tarball), cwd: CACHE }, [FILE]);
    renameSync(join(CACHE, FILE), kept);
  }
  // OpenAPI 3.0 lets `nullable` stand beside an enum or a union, where JSON Schema would still refuse null.
  return JSON.parse(readFileSync(kept, "utf8"), (_, value) => {
    if (value?.nullable !== true) return value;
    const { nullable, ...schema } = value;
    return { anyOf: [{ type: "null" }, schema] };
  });
}

/** Returns what lists the ways in which a value breaks a schema that may refer into `components`. */
function checkerFor({ components }) {
  const ajv = addFormats(new Ajv({ strict: false, validateSchema: false, logger: false, inlineRefs: false }));
  ajv.addSchema({ components: { schemas: components.schemas } }, "github");
  const compiled = new Map();
  return (schema, value) => {
    const text = JSON.stringify(schema).replaceAll('"#/components', '"github#/components');
    if (!compiled.has(text)) compiled.set(text, ajv.compile(JSON.parse(text)));
    const validate = compiled.get(text);
    return validate(value) ? [] : validate.errors.map(({ instancePath, message }) => `${instancePath} ${message}`);
  };
}

/** Returns what names an exchange's operation, and lists where it departs from GitHub's OpenAPI description. */
export async function apiChecker() {
  const api = await descriptionIn("@octokit/openapi@24.0.0");
  const check = checkerFor(api);
  const resolve = (item) =>
    item?.$ref
      ?.split("/")
      .slice(1)
      .reduce((node, key) => node[key], api) ?? item;
  const templates = Object.keys(api.paths).sort((a, b) => a.split("{").length - b.split("{").length);
  const fits = (template, path) => new RegExp(`^${template.replace(/{.*?}/g, "[^/]+")}$`).test(path);

  return ({ method, path, status, request, response }) => {
    const url = new URL(path, "http://localhost");
    const verb = method.toLowerCase();
    const operation = api.paths[templates.find((each) => api.paths[each][verb] && fits(each, url.pathname))]?.[verb];
    if (!operation) return { name: `${method} ${path}`, faults: ["is no operation"] };
    const known = (operation.parameters ?? []).map((parameter) => resolve(parameter).name);
    const answer = resolve(operation.responses[status]);
    const json = (part) => part?.content?.["application/json"]?.schema;
    const faults = [
      ...[...url.searchParams.keys()].filter((name) => !known.includes(name)).map((name) => `takes no ${name}`),
      ...(request && json(operation.requestBody) ? check(json(operation.requestBody), JSON.parse(request)) : []),
      ...(answer ? [] : [`never answers ${status}`]),
      ...(json(answer) ? check(json(answer), JSON.parse(response)) : []),
    ];
    return { name: operation.operationId, faults };
  };
}

/** Returns what names a delivery's event, and lists where it departs from GitHub's webhook schemas. */
export async function webhookChecker() {
  const description = await descriptionIn("@octokit/openapi-webhooks@12.1.0");
  const check = checkerFor(description);
  return ({ event, action, body }) => {
    const name = [event, action].filter(Boolean).join("-").replaceAll("_", "-");
    const { schema } = description.webhooks[name].post.requestBody.content["application/json"];
    return { name, faults: check(schema, JSON.parse(body)) };
  };
}
