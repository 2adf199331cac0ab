# The first account to sign up is the only one that can. Nothing is read without an account, and nothing is proxied.
storage: /verdaccio/storage/data
auth:
  htpasswd:
    file: /verdaccio/storage/htpasswd
    algorithm: bcrypt
    max_users: 1
uplinks: {}
packages:
  "**":
    access: $authenticated
    publish: $authenticated
max_body_size: 500mb
log: { type: stdout, format: json, level: warn }
