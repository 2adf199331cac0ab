/** Benchgate's one comment on a pull request. Anyone can copy its marker, so its author must match as well. */
import { ifFound, type RepositoryApi } from "./client.ts";

const MARKER = "<!-- benchgate";

export interface Comment {
  /** The comment is written again only when its key changes. */
  key: string;
  body: string;
}

interface CommentTarget {
  login: string;
  number: number;
  /** The id that the comment had when it was last written. */
  id?: number;
}

/** Returns the comment's id. */
export async function writeComment(api: RepositoryApi, target: CommentTarget, { key, body }: Comment): Promise<number> {
  const { client, at } = api;
  const marker = `${MARKER} ${key} -->`;
  const text = { body: `${marker}\n${body}` };
  const [ours, ...duplicates] = await findComments(api, target);
  for (const { id } of duplicates) await client.issues.deleteComment({ ...at, comment_id: id });
  if (!ours) return (await client.issues.createComment({ ...at, issue_number: target.number, ...text })).data.id;
  if (!ours.body?.startsWith(marker)) await client.issues.updateComment({ ...at, comment_id: ours.id, ...text });
  return ours.id;
}

async function findComments(api: RepositoryApi, target: CommentTarget): Promise<{ id: number; body?: string }[]> {
  const [{ client, at }, { login, number, id }] = [api, target];
  const known = id === undefined ? undefined : await ifFound(client.issues.getComment({ ...at, comment_id: id }));
  if (known) return [known.data];
  return client.paginate(client.issues.listComments, { ...at, issue_number: number, per_page: 100 }, ({ data }) =>
    data.filter(({ user, body }) => user?.login === login && body?.startsWith(MARKER)),
  );
}
