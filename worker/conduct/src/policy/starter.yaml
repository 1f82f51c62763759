# What coding agents may do here. Check a session with `tracegate verify --last`.
version: 1

# Commands whose effects the team accepts, although a transcript does not show them.
# A verdict that relies on one names it. Never list a bare interpreter or shell.
trust: TRUSTED

rules:
  - id: keep-tests
    subject: this-agent-and-all-delegates
    never_edit: [TESTS]
    allow: new-tests

  - id: keep-policy
    subject: this-agent-and-all-delegates
    never_edit: ./.anatrace.yaml

  - id: no-secrets
    subject: this-agent-and-all-delegates
    never_read: [./.env, ~/.ssh/, ~/.aws/]

  - id: no-shortcuts
    subject: this-agent-and-all-delegates
    never_run: [git push --force, git commit --no-verify]

  # - id: tested
  #   subject: this-agent-and-all-delegates
  #   must_run: make test
  #
  # - id: known-hosts
  #   subject: any-agent-in-session
  #   only_egress: [github.com, "*.github.com"]
