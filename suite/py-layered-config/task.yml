category: coding
needs: [python3]
prompt: |
  Two problems with load_config(). Setting only "db.port" in the file drops the other db defaults: sections should
  merge at any depth. And APP_DEBUG=false turns debugging on. Convert each variable to the type of the default that
  it overrides (booleans are true/false or 1/0 in any letter case), let APP_DB__POOL__SIZE reach db.pool.size, and
  raise a ValueError that names the variable if its value does not fit or there is no such setting.
verify: python3 -I -S tests/run.py
receipt: true
