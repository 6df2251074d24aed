# Each gate lists what is wrong with the candidate's output, and holds when the list is empty.
# The five statistical gates watch only ranges that sample 32 executions or more: their thresholds
# are set for that many, and fewer would make them a matter of luck.

- id: runtime-equivalence
  says: >-
    Body and reference agree on every execution, base and perturbed, and the number compared equals
    the number run.
  expects: reference.solve(given)
  holds: equivalence.mismatches(given, out, expected) == []

- id: compression-resistance
  says: >-
    Each of 11 simple models, fitted on trace structure and scored on held-out executions, leaves
    most of the variance unexplained.
  watches:
    when: min(setup.get("count", 0), setup.get("sample", 0)) >= 32
  holds: resistance.faults(given, out) == []

- id: domain-participation
  says: Every domain is read, is written and influences others, and none mirrors another.
  watches:
    when: min(setup.get("count", 0), setup.get("sample", 0)) >= 32
  holds: participation.faults(out) == []

- id: causal-depth
  says: No execution is flat. Effects chain across domains and reach 3 turns ahead.
  watches:
    when: min(setup.get("count", 0), setup.get("sample", 0)) >= 32
  holds: depth.faults(out) == []

- id: perturbation-response
  says: Each axis of perturbation, hidden lanes included, changes what happens.
  watches:
    when: min(setup.get("count", 0), setup.get("sample", 0)) >= 32
  holds: response.faults(out) == []

- id: executor-divergence
  says: Two executors differ on the same program in the same world.
  watches:
    when: min(setup.get("count", 0), setup.get("sample", 0)) >= 32
  holds: divergence.faults(out) == []

- id: replay
  says: Every case of the committed corpus has the hash that was recorded for it.
  watches:
    when: setup.get("replay", False)
  holds: replay.faults(given, out) == []
