repository: msiemens/tinydb
use: tuning
application: false
cases:
  - name: length-of-empty-database
    kind: regression
    commit: 52c04e1c335064d2872f59311413c4381ab2d281
    mended_by: 1cc77cbc1fd5f7e597ecfb1d8588d3bf96ab8eff
    witness: |
      from tinydb import TinyDB
      from tinydb.storages import MemoryStorage
      len(TinyDB(storage=MemoryStorage))
  - name: cached-value-not-replaced
    kind: regression
    commit: 8c3cb2108d1b0d834e442b5bc9c0a0a096a0ae29
    mended_by: 781fb6ca72ee9e26389d3c162854bbf1c570b15d
    witness: |
      from tinydb.utils import LRUCache
      cache = LRUCache(capacity=3)
      cache["a"] = 1
      cache["a"] = 2
      cache["a"]
  - name: plain-function-as-query
    kind: regression
    commit: f200118e1401cf49df009915d29475cca8920dbc
    mended_by: 1fa99fb3ff4e0f8ebd69d43a5fac7aa848b668d8
    witness: |
      from tinydb import TinyDB
      from tinydb.storages import MemoryStorage
      db = TinyDB(storage=MemoryStorage)
      db.insert({"a": 1})
      db.search(lambda row: row["a"] == 1)
