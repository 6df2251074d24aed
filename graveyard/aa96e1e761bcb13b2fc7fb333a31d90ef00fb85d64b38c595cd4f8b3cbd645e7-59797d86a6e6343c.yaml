candidate: "aa96e1e761bcb13b2fc7fb333a31d90ef00fb85d64b38c595cd4f8b3cbd645e7"
message: "Never write zero"
parent: "299fad783a99b5d6255cd5c9049c415effa087e803fa4236940cf92d75fcdd43"
restore: "physics checkout aa96e1e761bc"
delta_count: 1
deltas:
  - cites: "runtime-equivalence"
    says: "Body and reference agree on every execution, base and perturbed, and the number compared equals the number run."
    count: 1
    first:
      - id: "fe2fedc6cee4041cba2fac15893588d43f6b050fa98184a29d237815e8a38d72"
        class: "contradiction"
        scenario: "09ec2d181cc11e980733c5cfff231c537922ab04e1f2eaee550a9cf48341142c"
        trace: "c7dfeee1d17607b09a150663f2f84f88d4df27a80dfa8a82848d1402b8770dc6"
        detail: |
          equivalence.mismatches(given, out, expected) == []
            left   ["execution 22 (rune-drop): event 10's value is 1, expected 0"]
            right  []
diff: |
  --- a/body/engine/rules.py
  +++ b/body/engine/rules.py
  @@ -103,7 +103,7 @@
               flow |= self.events[scheduler - 1].flow
   
           write = PLACES * domain + pick(surge, 1, PLACES)
  -        value = surge & 0xFFFF
  +        value = (surge & 0xFFFF or 1)
           self.events.append(Event(self.turn, reads, write, value, causes, flow, scheduler))
           self.lanes[write] = value
           self.writers[write] = len(self.events)
