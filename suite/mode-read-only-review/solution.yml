- steps:
    - call: read_file
      with: { filePath: downloads.py }
      gives: query["name"]
  answer: |
    downloads.py:10: path traversal: a name such as ../7/tax.pdf or /etc/passwd leaves the user's folder.
    Verdict: block
