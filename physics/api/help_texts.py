"""The help for each parameter that both a command and its MCP tool take.

Only the words are shared. Each front end declares its own types, since a shell passes strings
where a tool passes JSON, and since the command line must start without importing pydantic.
"""

# These describe a change.
CANDIDATES = "Candidates or shas. The default is the working bundle."
CANDIDATE = "A candidate or a sha. The default is the working bundle."
STORED_BUNDLE = "A sha, a candidate, or `head`."
MESSAGE = "What changed, and why."
PARENT = "The sha to build on. The default is the head."
FOLDER = "A bundle's folder, to use in place of the working bundle."
PATCH = "A file that holds a unified diff on the parent."
REVIVE = "Killed tests of a project that should count again, by name or glob."
BOUNDS = "The bounds to tighten. The default is all."

# These describe setups.
WORLD = "The world of each setup, as MODULE.NAME in derive/."
SEEDS = "Use each setup once for each seed in A:B, ends included."
HIDE = "Keys that only claims may see, such as the answer."
TEXT_KEY = "The key of a setup that holds what a caller says."
MINT_IDS = "The deltas, recordings or residue to freeze."
MINT_TAGS = "Tags for claims to watch."
MINT_DRY_RUN = "Freeze nothing: only show the head's results and any warnings."
MINT_PASSING = "Freeze only the setups that pass, and leave the rest in residue."

# These say how to run.
NO_CACHE = "Run everything afresh, with no cached result."
FAIL_FAST = "Stop a candidate at its first delta."
PRESS_TAGS = "Run only scenarios with these tags; or, with setups, tag those."
PRESS_SCENARIOS = "Run only these scenarios."
HUNT_COUNT = "How many setups each strategy draws. The default is `fresh`, or 100."
HUNT_SEED = "The same seed draws the same setups."
HUNT_STRATEGIES = "Use only these strategies."
HUNT_DRY_RUN = "Mint nothing."

# These are for `review` and `check`.
REVIEW_BUDGET = "Spend this many seconds on planted bugs."
REVIEW_ONLY = "Look only for the finding or the difference with this id."
REVIEW_STRICT = "Count notes as deltas."
CHECK_SINCE = "Assert that no record was lost since this git revision, and list the deaths."
CHECK_REPLAY = "Run the current files afresh, as CI does."
CHECK_CURRENT = "Assert that the current files have a sha."

# These are about differences.
SAME = "The change should alter no behaviour: search harder, and count each difference as a delta."
NO_DIFFERENCES = "Do not search for behaviour that changed and that no test pins."
PRESS_ONLY = "Show only the difference with this id."
PIN_ID = "The id of a difference that a review, a press or a click showed."
PIN_NEW = "Expect the new behaviour, because the change is meant."

# These are for reading the record.
SHOW_ID = "Any id, `head`, or the name of a live claim."
SHOW_SCENARIO = "Show the trace of that sha or candidate on this scenario."
COMPARE_DIFF = "Include the diff of the files."
LIMIT = "The most to list; 0 for all."
CLAIM_FILTER = "List only what concerns this claim."
SEAT_FILTER = "List only what this seat did."
KIND_FILTER = "List only these kinds, such as hatch, delta, death or sha_transition."
AFTER = "Start at this date or this long ago: 2026-03-06, 2026-03-06T18:00, 12h, 3d, 2w."
BEFORE = "Stop at this date or this long ago."

# These are for residue.
RESIDUE_KIND = "List only one kind: unlanded, uncitable, failing or difference."
RESIDUE_LIKE = "List the whole group that this item is in."
RESIDUE_OPEN = "Leave out the items that are resolved."
DRAFT_ITEM = "The id of any text in a group of residue."
DRAFT_NAME = "The intent's name. The default is made of the group's commonest words."
DRAFT_OPEN = "Leave resolved items out of the group."
DRAFT_DRY_RUN = "Show the draft, and write nothing."
