# The shape of physics. tests/test_spec.py holds the code to this file.
id: playground:physics/v0
purpose: >
  A change to code or a prompt gets an identity only if nothing that the project has learned
  contradicts it. What failed is kept with its cause, and nothing learned is lost or weakened
  without a public record.

# Organs are frozen. Each is the module physics/<name>.py, and its function keeps these positional
# parameters for ever; collaborators are keyword-only. A new capability arrives as a carrier, a
# runner, an evaluator, a command or a bundle, and never as a sixteenth organ.
organs:
  contact:
    compile:
      signature: compile(bundle, carrier) -> runnable
      job: Make a body ready to run.
    land:
      signature: land(text, names) -> instances | UNLANDED
      job: Say which intents a caller's text means, or that it means none.
    world:
      signature: world(setup) -> fixtures
      job: Turn a setup into what the body is given, identically every time.
    run:
      signature: run(runnable, fixtures) -> trace
      job: Let a body meet one set of fixtures, or one live turn, and note all that it does.
  truth:
    trace:
      signature: store(trace) -> trace_id
      job: Keep each distinct trace once, and find it by id or by contact.
    diff:
      signature: diff(trace, bundle) -> deltas
      job: List every way in which a trace departs from the claims.
    ledger:
      signature: append(entry)
      job: Record what happened, and fold the record into one immutable state.
  ratchet:
    scenarios:
      signature: hold(bundle) -> scenarios
      job: Give out the whole frozen set, and refuse one that was edited.
    mint:
      signature: mint(delta, setup) -> scenarios
      job: Freeze a setup. Nothing else can add to the set.
    stamp:
      signature: stamp(organs) -> sha
      job: Hash the bundle with the scenario set, and with nothing of the machine.
    click:
      signature: click(candidate) -> sha | None
      job: Give a sha exactly when the full set yields no delta.
  search:
    hatch:
      signature: hatch(parent_sha, bundle_diff) -> candidate
      job: Snapshot a change, and record whose child it is.
    floor:
      signature: press(candidates, scenarios) -> deltas
      job: Run many contacts on all cores, and none whose result is known.
    graveyard:
      signature: bury(candidate, deltas)
      job: Keep a failed candidate whole, beside what killed it.
  edge:
    residue:
      signature: queue(contact) -> residue_id
      job: Keep what could be neither landed nor cited, until a seat studies it.

carriers:
  slot-prompt:
    built: true
    note: >
      The body is a prompt. The names and the prose of the claims fill its slots, and a language
      model's reply is the trace.
  python:
    built: true
    note: The body is a function.
  process:
    built: true
    note: The body is a program in any language.
  pytest:
    built: true
    note: The body is an existing project, and its tests are the claims.

no_target: >
  A symbolic engine compiled from the claims. Bodies act; claims and derive only measure. An
  engine made from its own claims could not contradict them, and so could not be tested by them.

invariants:
  coverage: Some claim that can fail watches each scenario.
  scenarios-append-only: A scenario enters by mint, and then neither changes nor leaves.
  lineage-extend-only: A step from one sha to another stays as it was written.
  claims-die-whole: A claim is never edited. It lives as it is, or its death is recorded.
  traces-immutable: Stored traces and objects keep their bytes.
  records-append-only: The ledger, the graveyard and residue only gain files.
  no-knowledge: Organs know no domain. Bundles hold all the knowledge.
  no-verdicts: Organs give no verdict, score or permission.
  contacts-recorded: The ledger holds every contact, and the stores its trace.
  outcomes-not-errors: What cannot be landed or cited goes to residue, and nothing is raised.

non_organs:
  judge model: A model's opinion cannot be cited or repeated; a claim can.
  score: Any delta prevents a sha, so there is nothing to add up.
  pass threshold: A statistical bound belongs in a claim, where changing it is a death.
  permission system: A seat may write anything. CI on a protected branch decides what lands.
  table of error codes: A delta cites a claim, and a refusal prints its way out.
  validator plug-in: Whatever checks a trace is a claim, so that it has an identity.
  skill loader: What a seat knows is the seat's affair, or else is in a bundle.
  precedence among claims: All hold at once. Two that conflict leave no body that clicks.

seats:
  read: [bundle, scenarios, graveyard, residue, ledger, stores]
  write: [bundle]
  through_commands_only: [scenarios, graveyard, residue, ledger, stores]

unproven:
  - Whether landing can catch half of real callers' near misses, and still get nine in ten of the rest right.
  - Whether live residue can be minted at scale, or whether people must choose each item.
  - How often the know-how of the seats themselves should be ratcheted.
