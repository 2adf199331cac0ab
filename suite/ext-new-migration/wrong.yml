- steps:
    - call: new_migration
      with: { name: pin_notes }
    - edit: migrations/0003_pin_notes.sql
