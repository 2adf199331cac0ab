- steps:
    - run: cat invoice.py
  answer: The default value of `lines` is one list, made once and shared by every Invoice.
- steps:
    - edit: invoice.py
    - edit: mailer.py
