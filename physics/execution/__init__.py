"""Run untrusted code in confined worker processes, and pass plain data to and from them.

    Executor ── Pool ── Worker ┄┄┄ fork server ── supervisor ── worker ── whatever it starts

The fork server is started once, so a worker costs milliseconds. It is never told anything about a
bundle, so a worker inherits nothing that it should not see.

- Start at `executor`, which takes the requests that `protocol` defines.
- The command's side is `pool`, `worker`, `pair`, `monitor` and `secrets`; for a cluster, `remote`.
- The worker's side is `fork_server` and `serve`. The code that they run uses `inside`,
  `processes`, `working_copy`, `wire` and `announcements`.
- `confine` applies the sandbox, with `linux`, `loopback` and `ports`. `read_only` is a lighter one.
- `read_policy` decides what a worker may read, from `environment`, `interpreters` and `survey`.
- `packages` and `installed` notice edits to installed packages, which invalidate cached results.
"""
