import json


def feed_page(db, size, cursor=None):
    """Returns the titles of one page, and the cursor of the next."""
    where, place = ("WHERE (posted_at, id) < (?, ?)", json.loads(cursor)) if cursor else ("", [])
    rows = db.execute(
        f"SELECT posted_at, id, title FROM posts {where} ORDER BY posted_at DESC, id DESC LIMIT ?",
        (*place, size + 1),
    ).fetchall()
    page = rows[:size]
    return [title for _, _, title in page], json.dumps(page[-1][:2]) if len(rows) > size else None
