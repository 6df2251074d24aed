repository: msiemens/tinydb
commit: 2283a2b556d5ef361b61bae8ed89c0ce0730d7c8
use: tuning
application: false
# Surviving mutants that were skipped, because no use of public names exposes them: 0
cases:
  - name: any-of-a-scalar
    kind: mutant
    edits:
      - [tinydb/queries.py, 13102, 13120, "True"]
    witness: |
      from tinydb import where
      where("a").any([1])({"a": 1})
  - name: or-is-always-cacheable
    kind: mutant
    edits:
      - [tinydb/queries.py, 3867, 3886, "True"]
    witness: |
      from tinydb import where
      ((where("a").map(abs) == 1) | (where("b") == 1)).is_cacheable()
  - name: search-of-a-number
    kind: mutant
    edits:
      - [tinydb/queries.py, 11237, 11242, "None"]
    witness: |
      from tinydb import where
      where("a").search("x")({"a": 1})
  - name: append-mode-makes-no-folder
    kind: mutant
    edits:
      - [tinydb/storages.py, 3252, 3253, "aX"]
    witness: |
      import os
      import tempfile
      from tinydb import JSONStorage
      path = os.path.join(tempfile.mkdtemp(), "new", "db.json")
      try:
          JSONStorage(path, create_dirs=True, access_mode="a").close()
      except OSError:
          pass
      os.path.exists(path)
  - name: middleware-drops-keywords
    kind: mutant
    edits:
      - [tinydb/middlewares.py, 2194, 2204, ""]
    witness: |
      import os
      import tempfile
      from tinydb import JSONStorage
      from tinydb.middlewares import CachingMiddleware
      path = os.path.join(tempfile.mkdtemp(), "db.json")
      CachingMiddleware(JSONStorage)(path, indent=2).kwargs
  - name: name-of-test-query
    kind: mutant
    edits:
      - [tinydb/queries.py, 12211, 12215, "testX"]
    witness: |
      from tinydb import where
      where("a").test(bool)
  - name: cached-list-shared
    kind: slip
    edits:
      - [tinydb/table.py, 7701, 7704, ""]
    witness: |
      from tinydb import TinyDB, where
      from tinydb.storages import MemoryStorage
      db = TinyDB(storage=MemoryStorage)
      db.insert({"a": 1})
      db.search(where("a") == 1)
      db.search(where("a") == 1).clear()
      db.search(where("a") == 1)
  - name: empty-ids-update-all
    kind: slip
    edits:
      - [tinydb/table.py, 14077, 14221, ""]
      - [tinydb/table.py, 14247, 14248, " or ())\n        if updated_ids:"]
    witness: |
      from tinydb import TinyDB, where
      from tinydb.storages import MemoryStorage
      db = TinyDB(storage=MemoryStorage)
      db.insert({"a": 1})
      db.update({"a": 2}, doc_ids=[])
  - name: inserted-document-shared
    kind: slip
    edits:
      - [tinydb/table.py, 6680, 6680, "document if type(document) is dict else "]
    witness: |
      from tinydb import TinyDB, where
      from tinydb.storages import MemoryStorage
      db = TinyDB(storage=MemoryStorage)
      row = {"a": 1}
      db.insert_multiple([row])
      row["a"] = 2
      db.all()
  - name: removed-ids-iterated-twice
    kind: slip
    edits:
      - [tinydb/table.py, 20904, 20945, ""]
      - [tinydb/table.py, 21001, 21012, "doc_ids"]
      - [tinydb/table.py, 21156, 21167, "list(doc_ids)"]
    witness: |
      from tinydb import TinyDB, where
      from tinydb.storages import MemoryStorage
      db = TinyDB(storage=MemoryStorage)
      db.insert({"a": 1})
      db.remove(doc_ids=iter([1]))
  - name: comparison-inside-try
    kind: slip
    edits:
      - [tinydb/queries.py, 7671, 7683, "                return test(value)\n            "]
      - [tinydb/queries.py, 7741, 7839, ""]
    witness: |
      from tinydb import TinyDB, where
      from tinydb.storages import MemoryStorage
      db = TinyDB(storage=MemoryStorage)
      db.insert({"a": "x"})
      db.search(where("a") < 1)
  - name: copied-cache-key
    kind: slip
    edits:
      - [tinydb/queries.py, 9937, 9938, ""]
    witness: |
      from tinydb import TinyDB, where
      from tinydb.storages import MemoryStorage
      db = TinyDB(storage=MemoryStorage)
      db.insert({"a": 1})
      db.search(where("a") > 1)
      db.search(where("a") >= 1)
  - name: fragment-with-get
    kind: slip
    edits:
      - [tinydb/queries.py, 14743, 14750, "return all(value.get(key) == wanted for key, wanted"]
      - [tinydb/queries.py, 14762, 14890, ".items())\n"]
    witness: |
      from tinydb import Query
      Query().fragment({"a": None})({"b": 1})
  - name: falsy-cached-value
    kind: slip
    edits:
      - [tinydb/utils.py, 2246, 2252, "if value :"]
      - [tinydb/utils.py, 2267, 2306, ":\n            return value\n        "]
      - [tinydb/utils.py, 2326, 2348, ""]
    witness: |
      from tinydb.utils import LRUCache
      cache = LRUCache(2)
      cache["a"] = 0
      cache["a"]
  - name: document-id-zero
    kind: slip
    edits:
      - [tinydb/table.py, 12737, 12784, "return bool("]
      - [tinydb/table.py, 12807, 12819, ")"]
    witness: |
      from tinydb import TinyDB, where
      from tinydb.storages import MemoryStorage
      db = TinyDB(storage=MemoryStorage)
      db.insert({})
      db.contains(doc_id=1)
  - name: search-flags-dropped
    kind: slip
    edits:
      - [tinydb/queries.py, 11183, 11189, "return"]
      - [tinydb/queries.py, 11212, 11263, " and bool("]
      - [tinydb/queries.py, 11292, 11305, " & re.IGNORECASE))"]
    witness: |
      import re
      from tinydb import where
      where("a").search("^b", re.MULTILINE)({"a": "a\nb"})
  - name: rename-private-fields
    kind: refactor
    edits:
      - [tinydb/table.py, 2786, 2791, "_title"]
      - [tinydb/table.py, 2936, 2944, "_upcoming_id"]
      - [tinydb/table.py, 2995, 3008, "_rewrite"]
      - [tinydb/table.py, 3408, 3413, "_title"]
      - [tinydb/table.py, 4321, 4329, "_upcoming_id"]
      - [tinydb/table.py, 4434, 4446, "_take_id"]
      - [tinydb/table.py, 5001, 5014, "_rewrite"]
      - [tinydb/table.py, 6594, 6606, "_take_id"]
      - [tinydb/table.py, 6762, 6775, "_rewrite"]
      - [tinydb/table.py, 8019, 8030, "_load_rows"]
      - [tinydb/table.py, 10659, 10670, "_load_rows"]
      - [tinydb/table.py, 11970, 11981, "_load_rows"]
      - [tinydb/table.py, 14499, 14512, "_rewrite"]
      - [tinydb/table.py, 14543, 14556, "_rewrite"]
      - [tinydb/table.py, 15728, 15741, "_rewrite"]
      - [tinydb/table.py, 15772, 15785, "_rewrite"]
      - [tinydb/table.py, 16310, 16323, "_rewrite"]
      - [tinydb/table.py, 16354, 16367, "_rewrite"]
      - [tinydb/table.py, 18295, 18308, "_rewrite"]
      - [tinydb/table.py, 18335, 18348, "_rewrite"]
      - [tinydb/table.py, 21113, 21126, "_rewrite"]
      - [tinydb/table.py, 22403, 22416, "_rewrite"]
      - [tinydb/table.py, 22702, 22715, "_rewrite"]
      - [tinydb/table.py, 22795, 22803, "_upcoming_id"]
      - [tinydb/table.py, 23264, 23275, "_load_rows"]
      - [tinydb/table.py, 23536, 23547, "_load_rows"]
      - [tinydb/table.py, 23697, 23709, "_take_id"]
      - [tinydb/table.py, 23852, 23860, "_upcoming_id"]
      - [tinydb/table.py, 23901, 23935, "_upcoming_id\n            self._upcoming_id"]
      - [tinydb/table.py, 24150, 24161, "_load_rows"]
      - [tinydb/table.py, 24280, 24288, "_upcoming_id"]
      - [tinydb/table.py, 24646, 24654, "_upcoming_id"]
      - [tinydb/table.py, 24702, 24713, "_load_rows"]
      - [tinydb/table.py, 25393, 25406, "_rewrite"]
      - [tests/test_tables.py, 108, 120, "_take_id"]
      - [tests/test_tables.py, 142, 154, "_take_id"]
      - [tests/test_tables.py, 176, 188, "_take_id"]
      - [tests/test_tables.py, 3879, 3891, "_take_id"]
      - [tests/test_tinydb.py, 12278, 12290, "_take_id"]
      - [tests/test_tinydb.py, 15781, 15792, "_load_rows"]
  - name: reorder-private-arguments
    kind: refactor
    edits:
      - [tinydb/queries.py, 6884, 6884, "hashval: Tuple,\n            "]
      - [tinydb/queries.py, 6912, 6940, ""]
      - [tinydb/queries.py, 8202, 8242, ""]
      - [tinydb/queries.py, 8273, 8273, ",\n            lambda value: value == rhs"]
      - [tinydb/queries.py, 8511, 8551, ""]
      - [tinydb/queries.py, 8582, 8582, ",\n            lambda value: value != rhs"]
      - [tinydb/queries.py, 8856, 8895, ""]
      - [tinydb/queries.py, 8917, 8917, ",\n            lambda value: value < rhs"]
      - [tinydb/queries.py, 9205, 9245, ""]
      - [tinydb/queries.py, 9268, 9268, ",\n            lambda value: value <= rhs"]
      - [tinydb/queries.py, 9544, 9583, ""]
      - [tinydb/queries.py, 9605, 9605, ",\n            lambda value: value > rhs"]
      - [tinydb/queries.py, 9894, 9934, ""]
      - [tinydb/queries.py, 9957, 9957, ",\n            lambda value: value >= rhs"]
      - [tinydb/queries.py, 10166, 10194, ""]
      - [tinydb/queries.py, 10216, 10216, ",\n            lambda _: True"]
      - [tinydb/queries.py, 10757, 10763, ""]
      - [tinydb/queries.py, 10793, 10793, ", test"]
      - [tinydb/queries.py, 11342, 11348, ""]
      - [tinydb/queries.py, 11377, 11377, ", test"]
      - [tinydb/queries.py, 12163, 12209, ""]
      - [tinydb/queries.py, 12241, 12241, ",\n            lambda value: func(value, *args)"]
      - [tinydb/queries.py, 13204, 13243, ""]
      - [tinydb/queries.py, 13276, 13276, ",\n            lambda value: test(value)"]
      - [tinydb/queries.py, 14168, 14207, ""]
      - [tinydb/queries.py, 14240, 14240, ",\n            lambda value: test(value)"]
      - [tinydb/queries.py, 14555, 14597, ""]
      - [tinydb/queries.py, 14634, 14634, ",\n            lambda value: value in items"]
      - [tinydb/queries.py, 14939, 14978, ""]
      - [tinydb/queries.py, 15009, 15009, "\n            lambda value: test(value),"]
      - [tests/test_queries.py, 11003, 11003, "('equal_double', self._path, rhs),\n                "]
      - [tests/test_queries.py, 11033, 11084, ""]
  - name: extract-raw-table
    kind: refactor
    edits:
      - [tinydb/table.py, 25044, 25053, "return self._rows_of("]
      - [tinydb/table.py, 25073, 25244, " or {})\n\n    def _rows_of(self, everything):\n        return everything"]
      - [tinydb/table.py, 25255, 25385, " if self.name in everything else {}\n"]
      - [tinydb/table.py, 26162, 26179, ""]
      - [tinydb/table.py, 26191, 26319, "self._rows_of(tables)"]
  - name: next-id-with-default
    kind: refactor
    edits:
      - [tinydb/table.py, 23864, 23909, "None:\n            used = map(self.document_id_class, self._read_table())"]
      - [tinydb/table.py, 23938, 24632, "max(used, default=0) + 1"]
      - [tinydb/table.py, 24655, 24693, "+= 1\n        return self._next_id - 1\n"]
  - name: query-cache-made-lazily
    kind: refactor
    edits:
      - [tinydb/table.py, 2812, 2921, "_capacity = cache_size\n        self._results = None"]
      - [tinydb/table.py, 3038, 3038, "\n    @property\n    def _query_cache(self):\n        if self._results is None:\n            self._results = self.query_cache_class(capacity=self._capacity)\n        return self._results\n"]
  - name: drop-table-in-one-condition
    kind: refactor
    edits:
      - [tinydb/database.py, 4319, 4319, " not"]
      - [tinydb/database.py, 4349, 4356, ""]
      - [tinydb/database.py, 4374, 4389, ""]
      - [tinydb/database.py, 4447, 4447, "return "]
      - [tinydb/database.py, 4465, 4497, "\n"]
      - [tinydb/database.py, 6128, 6139, ""]
      - [tinydb/database.py, 6151, 6187, ".pop(name, None)"]
      - [tinydb/database.py, 6296, 6399, ""]
      - [tinydb/database.py, 6414, 6418, "(data or ())"]
