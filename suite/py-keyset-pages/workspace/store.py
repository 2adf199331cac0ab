import sqlite3


def connect():
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE posts (id INTEGER PRIMARY KEY, posted_at TEXT NOT NULL, title TEXT NOT NULL)")
    return db


def add_post(db, posted_at, title):
    """`posted_at` is like "2026-03-01 09:30:00". Imported posts may be older than those before them."""
    db.execute("INSERT INTO posts (posted_at, title) VALUES (?, ?)", (posted_at, title))
