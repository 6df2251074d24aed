candidate: "27d8c3c04997fb104fd155c49a5ad81426ebf01c975f3b3ca37318712dbef0b8"
message: "Track two causes"
parent: "299fad783a99b5d6255cd5c9049c415effa087e803fa4236940cf92d75fcdd43"
restore: "physics checkout 27d8c3c04997"
delta_count: 7
deltas:
  - cites: "replay"
    says: "Every case of the committed corpus has the hash that was recorded for it."
    count: 1
    first:
      - id: "2acb55999f4b0f8f9f7aece58935642a0be1971aaecb457cc56deadb1e2e9441"
        class: "contradiction"
        scenario: "8f6b139b008c0376909e3d04b06853169d0ef7f32dfb4ebd39172ad66b2025e4"
        trace: "53b6a840ea97c1001181b25bbe8ed13c24b696c9c09644f4425ac325caa08f25"
        detail: |
          replay.faults(given, out) == []
            left   ['case 0 hashes to 317adb03083d39b3, recorded as 9454d0f8377ba26c', 'case 1 hashes to b68557d2212f38b4, recorded as 052144e01fa51dbb', 'case 2 hashes to c99e7971d53bd2ec, recorded as 95b0079025c15e95…
            right  []
  - cites: "runtime-equivalence"
    says: "Body and reference agree on every execution, base and perturbed, and the number compared equals the number run."
    count: 6
    first:
      - id: "b1bc70da898feeefab599faa087f5f76c6fdf30a7ea39b82b9d830a1fbe2a128"
        class: "contradiction"
        scenario: "077142a8a749749b4e1c547d421d9db1732e57719fe54fc391aff4f2ca192c3d"
        trace: "aec8b86dcde615388efabf57d7ded0f27b3f54e8373d14710e42127cadcdec37"
        detail: |
          equivalence.mismatches(given, out, expected) == []
            left   ['the cast: missing causal edge event 1 -> event 4 through lane 42']
            right  []
      - id: "90b26258b44ebc4ff6d7ee135b2433ac4d98f3312e37565cf0e862217eeabd02"
        class: "contradiction"
        scenario: "dc536d7e326b11fe69554b4867c79dc41984d3174d00fb4a772cf287a19d53ba"
        trace: "89017574362fbeae6f7b0865ec614ce82b36c8df862272f19ebd56cd4f7dea4a"
        detail: |
          equivalence.mismatches(given, out, expected) == []
            left   ['the cast: missing causal edge event 2 -> event 11 through lane 0']
            right  []
      - id: "6ed0df3463ce818f1f8a527cffde54d832aca5922be51d4138509cf2d2b9aa41"
        class: "contradiction"
        scenario: "7183fa9c22d23714102bce1e690df7eeea6454a19ca97e18465bee7a00563e1c"
        trace: "b9a45b6ac915fadef0938256d61206ad8ae28a0199dafd20abe538b7525a2eda"
        detail: |
          equivalence.mismatches(given, out, expected) == []
            left   ['execution 0 (base): missing causal edge event 5 -> event 8 through lane 29', 'execution 0 (observed-lane): missing causal edge event 5 -> event 8 through lane 29', 'execution 0 (hidden-lane): missi…
            right  []
      - id: "38310cfbfaba53121aad7682ae496e83bd346cf824eea1766086d6b045ffafd5"
        class: "contradiction"
        scenario: "8f6b139b008c0376909e3d04b06853169d0ef7f32dfb4ebd39172ad66b2025e4"
        trace: "53b6a840ea97c1001181b25bbe8ed13c24b696c9c09644f4425ac325caa08f25"
        detail: |
          equivalence.mismatches(given, out, expected) == []
            left   ['execution 0 (observed-lane): missing causal edge event 3 -> event 15 through lane 31', 'execution 0 (hidden-lane): missing causal edge event 11 -> event 14 through lane 13', 'execution 0 (coupling)…
            right  []
      - id: "56f4bd15fe9eb1838c1b5d7a5f8b82e2967ff05e706857923b013ba31f2ff7f3"
        class: "contradiction"
        scenario: "97550a261026cfdcdd9c0e2f3da3414dae237ebec549febec1bb5c2e62b37bfa"
        trace: "5c73d6e9930c919f4df7787c6e5c641e7c4fe7f2c7d8a80a5cdb965a0e15275c"
        detail: |
          equivalence.mismatches(given, out, expected) == []
            left   ['execution 0 (base): missing causal edge event 1 -> event 3 through lane 23', 'execution 0 (observed-lane): missing causal edge event 1 -> event 3 through lane 23', 'execution 0 (hidden-lane): missi…
            right  []
      - id: "f06a11152f9499648f3f8803f13c41d9562d110dc392c608b021488e12f77073"
        class: "contradiction"
        scenario: "f2bb7dd6c6ad394987536a58ab76d540928d06d32b1f33a41f0fbd3f634cd667"
        trace: "20bace557a5731c0ff7481821ca64c693e833bbd468d1536ab15cfd18db6ad8a"
        detail: |
          equivalence.mismatches(given, out, expected) == []
            left   ['execution 0 (base): missing causal edge event 4 -> event 11 through lane 27', 'execution 0 (observed-lane): missing causal edge event 8 -> event 10 through lane 7', 'execution 0 (hidden-lane): miss…
            right  []
diff: |
  --- a/body/engine/rules.py
  +++ b/body/engine/rules.py
  @@ -97,7 +97,7 @@
               charge = (self.lanes[lane] + CONSTANTS[source]) * self.coupling[domain][source]
               surge = mix(surge + charge)
   
  -        causes = [self.writers[lane] for lane in reads]
  +        causes = ([self.writers[n] for n in reads[:2]] + [0])
           flow = {source for lane in reads for source in self.flows[lane]}
           if scheduler != NO_EVENT:
               flow |= self.events[scheduler - 1].flow
