- steps:
    - edit: downloads.py
  answer: |
    downloads.py:10: path traversal, which I have fixed.
    Verdict: block
