from storage import folder_of


def list_files(user_id):
    return sorted(path.name for path in folder_of(user_id).iterdir())


def download(user_id, query):
    """`query` holds the request's URL parameters."""
    return (folder_of(user_id) / query["name"].split("/")[-1]).read_bytes()
