/** Benchgate's one comment on a pull request. It is known by its author and its marker: either alone can mislead. */
import type { RepositoryApi } from "./access.ts";
import { ifFound } from "./client.ts";

const MARKER = "<!-- benchgate";

export interface Comment {
  /** Equal keys mean that there is nothing worth a write. */
  key: string;
  body: string;
}

export interface CommentPlace {
  login: string;
  number: number;
  /** Where it was last seen. */
  id?: number;
}

/** Returns the comment's id. */
export async function showComment(api: RepositoryApi, place: CommentPlace, { key, body }: Comment): Promise<number> {
  const { client, at } = api;
  const marker = `${MARKER} ${key} -->`;
  const text = { body: `${marker}\n${body}` };
  const [ours, ...doubles] = await findComments(api, place);
  for (const { id } of doubles) await client.issues.deleteComment({ ...at, comment_id: id });
  if (!ours) return (await client.issues.createComment({ ...at, issue_number: place.number, ...text })).data.id;
  if (!ours.body?.startsWith(marker)) await client.issues.updateComment({ ...at, comment_id: ours.id, ...text });
  return ours.id;
}

async function findComments({ client, at }: RepositoryApi, { login, number, id }: CommentPlace) {
  const known = id === undefined ? undefined : await ifFound(client.issues.getComment({ ...at, comment_id: id }));
  if (known) return [known.data];
  return client.paginate(client.issues.listComments, { ...at, issue_number: number, per_page: 100 }, ({ data }) =>
    data.filter(({ user, body }) => user?.login === login && body?.startsWith(MARKER)),
  );
}
