from pathlib import Path

ROOT = Path("/srv/files")


def folder_of(user_id):
    return ROOT / str(int(user_id))
