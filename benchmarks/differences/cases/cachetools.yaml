repository: tkem/cachetools
commit: 28d4506f2a49d781ffbcecb095fa7aba5bb80aff
use: tuning
application: false
# Surviving mutants that were skipped, because no use of public names exposes them: 1
cases:
  - name: key-stays-pending
    kind: mutant
    edits:
      - [src/cachetools/_cachedmethod.py, 9876, 9893, "pass"]
    witness: |
      seen = []
      import threading
      from cachetools import cachedmethod
      class Box:
          def __init__(self):
              self.cache = {}
              self.lock = threading.RLock()
              self.ready = threading.Condition()
              self.ready.wait_for = lambda test: seen.append(test())
          @cachedmethod(lambda self: self.cache, condition=lambda self: self.ready)
          def get(self, value=0):
              return value
      box = Box()
      box.get(1)
      box.get(1)
      seen
  - name: rr-choice-dropped
    kind: mutant
    edits:
      - [src/cachetools/func.py, 2637, 2645, ""]
    witness: |
      from cachetools.func import rr_cache
      rr_cache(abs, choice=min).cache.choice is min
  - name: lock-ignored-beside-condition
    kind: mutant
    edits:
      - [src/cachetools/_cachedmethod.py, 13572, 13609, "False"]
    witness: |
      import threading
      from cachetools import cachedmethod
      class Box:
          def __init__(self):
              self.cache = {}
              self.lock = threading.RLock()
              self.ready = threading.Condition(self.lock)
          @cachedmethod(lambda self: self.cache, lock=lambda self: self.lock, condition=lambda self: self.ready)
          def get(self, value=0):
              return value
      box = Box()
      box.get.cache_lock is box.lock
  - name: waits-for-pending-key
    kind: mutant
    edits:
      - [src/cachetools/_cachedmethod.py, 5417, 5421, ""]
    witness: |
      seen = []
      import threading
      from cachetools import cachedmethod
      class Box:
          def __init__(self):
              self.cache = {}
              self.lock = threading.RLock()
              self.ready = threading.Condition()
              self.ready.wait_for = lambda test: seen.append(test())
          @cachedmethod(lambda self: self.cache, condition=lambda self: self.ready, info=True)
          def get(self, value=0):
              return value
      box = Box()
      box.get(1)
      seen
  - name: locked-method-key-without-keywords
    kind: mutant
    edits:
      - [src/cachetools/_cachedmethod.py, 10907, 10917, ""]
    witness: |
      import threading
      from cachetools import cachedmethod
      class Box:
          def __init__(self):
              self.cache = {}
              self.lock = threading.RLock()
              self.ready = None
          @cachedmethod(lambda self: self.cache, lock=lambda self: self.lock)
          def get(self, value=0):
              return value
      box = Box()
      box.get(value=1)
      box.get(value=2)
  - name: condition-key-without-keywords
    kind: mutant
    edits:
      - [src/cachetools/_cached.py, 3598, 3608, ""]
    witness: |
      import threading
      from cachetools import cached
      make = cached({}, condition=threading.Condition())(dict)
      make(a=1)
      make(a=2)
  - name: expire-at-time-zero
    kind: slip
    edits:
      - [src/cachetools/__init__.py, 15634, 15669, "time = time or"]
    witness: |
      from cachetools import TTLCache
      now = [0]
      cache = TTLCache(2, ttl=1, timer=lambda: now[0])
      cache["a"] = 1
      now[0] = 5
      cache.expire(0)
  - name: setdefault-replaces-none
    kind: slip
    edits:
      - [src/cachetools/__init__.py, 3283, 3311, ""]
      - [src/cachetools/__init__.py, 3323, 3341, ".get(key)\n        if value is None"]
    witness: |
      from cachetools import LRUCache
      cache = LRUCache(2)
      cache["a"] = None
      cache.setdefault("a", 1)
  - name: keywords-not-sorted
    kind: slip
    edits:
      - [src/cachetools/keys.py, 1186, 1212, "args +="]
      - [src/cachetools/keys.py, 1229, 1236, ""]
      - [src/cachetools/keys.py, 1251, 1272, "\n    "]
    witness: |
      from cachetools.keys import hashkey
      hashkey(a=1, b=2) == hashkey(b=2, a=1)
  - name: typed-keywords-in-call-order
    kind: slip
    edits:
      - [src/cachetools/keys.py, 1688, 1721, "map(type, kwargs.values())"]
      - [src/cachetools/keys.py, 1783, 1805, "map(type, args))"]
    witness: |
      from cachetools.keys import typedkey
      typedkey(a=1, b="x") == typedkey(b="x", a=1)
  - name: rr-index-not-moved
    kind: slip
    edits:
      - [src/cachetools/__init__.py, 9827, 9827, "last = self.__keys.pop()\n        "]
      - [src/cachetools/__init__.py, 9836, 9838, "<"]
      - [src/cachetools/__init__.py, 9855, 9895, ":"]
      - [src/cachetools/__init__.py, 9933, 9998, ""]
    witness: |
      from cachetools import RRCache
      cache = RRCache(4, choice=min)
      cache.update(a=1, b=2, c=3)
      del cache["a"]
      del cache["c"]
      cache.popitem()
  - name: tlru-clear-keeps-heap
    kind: slip
    edits:
      - [src/cachetools/__init__.py, 21046, 21082, " = collections.OrderedDict()"]
    witness: |
      from cachetools import TLRUCache
      cache = TLRUCache(2, lambda key, value, now: now + 5, timer=lambda: 0)
      cache["a"] = 1
      cache.clear()
      list(cache)
  - name: ttl-contains-reorders
    kind: slip
    edits:
      - [src/cachetools/__init__.py, 13439, 13468, "__getlink(key)"]
    witness: |
      from cachetools import TTLCache
      cache = TTLCache(2, ttl=5, timer=lambda: 0)
      cache["a"] = 1
      cache["b"] = 2
      "a" in cache
      cache.popitem()
  - name: pop-default-none
    kind: slip
    edits:
      - [src/cachetools/__init__.py, 3023, 3051, ""]
      - [src/cachetools/__init__.py, 3063, 3115, ".get(key, default)\n        if value"]
      - [src/cachetools/__init__.py, 3174, 3207, "if value is not default:\n            del self[key]"]
    witness: |
      from cachetools import Cache
      cache = Cache(2)
      cache["a"] = 1
      cache.pop("a", 1)
      len(cache)
  - name: pickled-links-unsorted
    kind: slip
    edits:
      - [src/cachetools/__init__.py, 15140, 15147, ""]
      - [src/cachetools/__init__.py, 15168, 15198, ""]
    witness: |
      import copy
      from cachetools import TTLCache
      now = [0]
      cache = TTLCache(2, ttl=5, timer=lambda: now[0])
      cache["a"] = 1
      now[0] = 1
      cache["b"] = 2
      cache["a"]
      list(copy.deepcopy(cache))
  - name: rename-private-fields
    kind: refactor
    edits:
      - [src/cachetools/__init__.py, 1163, 1169, "__entries"]
      - [src/cachetools/__init__.py, 1192, 1202, "__used"]
      - [src/cachetools/__init__.py, 1373, 1379, "__entries"]
      - [src/cachetools/__init__.py, 1427, 1437, "__used"]
      - [src/cachetools/__init__.py, 1519, 1525, "__entries"]
      - [src/cachetools/__init__.py, 1809, 1815, "__entries"]
      - [src/cachetools/__init__.py, 1867, 1877, "__used"]
      - [src/cachetools/__init__.py, 1950, 1956, "__entries"]
      - [src/cachetools/__init__.py, 2060, 2066, "__entries"]
      - [src/cachetools/__init__.py, 2125, 2135, "__used"]
      - [src/cachetools/__init__.py, 2234, 2240, "__entries"]
      - [src/cachetools/__init__.py, 2259, 2269, "__used"]
      - [src/cachetools/__init__.py, 2339, 2345, "__entries"]
      - [src/cachetools/__init__.py, 2457, 2463, "__entries"]
      - [src/cachetools/__init__.py, 2513, 2519, "__entries"]
      - [src/cachetools/__init__.py, 3766, 3772, "__entries"]
      - [src/cachetools/__init__.py, 3822, 3832, "__used"]
      - [src/cachetools/__init__.py, 4054, 4064, "__used"]
      - [src/cachetools/__init__.py, 4381, 4388, "__queue"]
      - [src/cachetools/__init__.py, 4553, 4560, "__queue"]
      - [src/cachetools/__init__.py, 4579, 4586, "__queue"]
      - [src/cachetools/__init__.py, 4635, 4642, "__queue"]
      - [src/cachetools/__init__.py, 4771, 4778, "__queue"]
      - [src/cachetools/__init__.py, 4926, 4933, "__queue"]
      - [src/cachetools/__init__.py, 5155, 5162, "__queue"]
      - [src/cachetools/__init__.py, 5971, 5978, "__mark_used"]
      - [src/cachetools/__init__.py, 6167, 6174, "__mark_used"]
      - [src/cachetools/__init__.py, 7210, 7217, "__mark_used"]
      - [src/cachetools/__init__.py, 7950, 7957, "__queue"]
      - [src/cachetools/__init__.py, 8168, 8175, "__mark_used"]
      - [src/cachetools/__init__.py, 8328, 8335, "__mark_used"]
      - [src/cachetools/__init__.py, 8457, 8464, "__queue"]
      - [src/cachetools/__init__.py, 8617, 8624, "__queue"]
      - [src/cachetools/__init__.py, 8846, 8853, "__queue"]
      - [src/cachetools/__init__.py, 8871, 8878, "__mark_used"]
      - [src/cachetools/__init__.py, 8957, 8964, "__queue"]
      - [src/cachetools/__init__.py, 9024, 9031, "__queue"]
      - [src/cachetools/__init__.py, 17605, 17612, "__queue"]
      - [src/cachetools/__init__.py, 18836, 18843, "__queue"]
      - [src/cachetools/__init__.py, 19252, 19259, "__queue"]
      - [src/cachetools/__init__.py, 19835, 19842, "__queue"]
      - [src/cachetools/__init__.py, 19993, 20000, "__queue"]
      - [src/cachetools/__init__.py, 21072, 21079, "__queue"]
  - name: rename-private-classes
    kind: refactor
    edits:
      - [src/cachetools/__init__.py, 487, 499, "_UnitSizes"]
      - [src/cachetools/__init__.py, 941, 953, "_UnitSizes"]
      - [src/cachetools/__init__.py, 5267, 5272, "_Node"]
      - [src/cachetools/__init__.py, 5705, 5710, "_Node"]
      - [src/cachetools/__init__.py, 6307, 6312, "_Node"]
      - [src/cachetools/__init__.py, 7482, 7487, "_Node"]
      - [src/cachetools/__init__.py, 12661, 12666, "_Node"]
      - [src/cachetools/__init__.py, 12897, 12902, "_Node"]
      - [src/cachetools/__init__.py, 13249, 13254, "_Node"]
      - [src/cachetools/__init__.py, 13683, 13692, "__use"]
      - [src/cachetools/__init__.py, 14157, 14166, "__use"]
      - [src/cachetools/__init__.py, 14245, 14250, "_Node"]
      - [src/cachetools/__init__.py, 16782, 16791, "__use"]
      - [src/cachetools/__init__.py, 17117, 17122, "_Entry"]
      - [src/cachetools/__init__.py, 18788, 18793, "_Entry"]
  - name: reorder-private-arguments
    kind: refactor
    edits:
      - [src/cachetools/_cached.py, 302, 306, "key"]
      - [src/cachetools/_cached.py, 315, 318, "func"]
      - [src/cachetools/_cached.py, 1407, 1411, "key"]
      - [src/cachetools/_cached.py, 1420, 1423, "func"]
      - [src/cachetools/_cached.py, 2445, 2449, "key"]
      - [src/cachetools/_cached.py, 2458, 2461, "func"]
      - [src/cachetools/_cached.py, 3491, 3495, "key"]
      - [src/cachetools/_cached.py, 3504, 3507, "func"]
      - [src/cachetools/_cached.py, 4303, 4307, "key"]
      - [src/cachetools/_cached.py, 4316, 4319, "func"]
      - [src/cachetools/_cached.py, 5053, 5057, "key"]
      - [src/cachetools/_cached.py, 5066, 5069, "func"]
      - [src/cachetools/_cached.py, 5627, 5633, ""]
      - [src/cachetools/_cached.py, 5643, 5643, ", func"]
      - [src/cachetools/_cached.py, 5869, 5873, "key"]
      - [src/cachetools/_cached.py, 5882, 5885, "func"]
      - [src/cachetools/_cached.py, 5974, 5978, "key"]
      - [src/cachetools/_cached.py, 5987, 5990, "func"]
      - [src/cachetools/_cached.py, 6076, 6080, "key"]
      - [src/cachetools/_cached.py, 6089, 6092, "func"]
      - [src/cachetools/_cached.py, 6157, 6161, "key"]
      - [src/cachetools/_cached.py, 6170, 6173, "func"]
      - [src/cachetools/_cached.py, 6340, 6344, "key"]
      - [src/cachetools/_cached.py, 6353, 6356, "func"]
      - [src/cachetools/_cached.py, 6434, 6438, "key"]
      - [src/cachetools/_cached.py, 6447, 6450, "func"]
      - [src/cachetools/_cached.py, 6525, 6529, "key"]
      - [src/cachetools/_cached.py, 6538, 6541, "func"]
      - [src/cachetools/_cached.py, 6595, 6599, "key"]
      - [src/cachetools/_cached.py, 6608, 6611, "func"]
      - [src/cachetools/__init__.py, 22068, 22074, ""]
      - [src/cachetools/__init__.py, 22084, 22084, ", func"]
      - [src/cachetools/__init__.py, 22161, 22167, ""]
      - [src/cachetools/__init__.py, 22177, 22177, ", func"]
  - name: extract-eviction
    kind: refactor
    edits:
      - [src/cachetools/__init__.py, 1856, 1970, "self.__make_room(size)\n        "]
      - [src/cachetools/__init__.py, 2004, 2041, " if key in self.__data else"]
      - [src/cachetools/__init__.py, 2148, 2148, "\n    def __make_room(self, needed):\n        while self.__currsize + needed > self.__maxsize:\n            self.popitem()\n"]
  - name: one-decorator-factory
    kind: refactor
    edits:
      - [src/cachetools/func.py, 1023, 1023, "def _sized(kind, typed, size):\n    if callable(size):\n        return _sized(kind, typed, 128)(size)\n    return _cache({} if size is None else kind(size), size, typed)\n\n\n"]
      - [src/cachetools/func.py, 1231, 1427, "return _sized(FIFOCache, typed"]
      - [src/cachetools/func.py, 1436, 1443, ""]
      - [src/cachetools/func.py, 1656, 1850, "return _sized(LFUCache, typed"]
      - [src/cachetools/func.py, 1859, 1866, ""]
      - [src/cachetools/func.py, 2077, 2271, "return _sized(LRUCache, typed"]
      - [src/cachetools/func.py, 2280, 2287, ""]
  - name: expiry-loop-with-break
    kind: refactor
    edits:
      - [src/cachetools/__init__.py, 20213, 20219, ":\n            if not "]
      - [src/cachetools/__init__.py, 20236, 20244, "and "]
      - [src/cachetools/__init__.py, 20267, 20270, ":\n                break"]
  - name: frequency-links-by-helper
    kind: refactor
    edits:
      - [src/cachetools/__init__.py, 6298, 6424, "self.__insert_after(root, 1)"]
      - [src/cachetools/__init__.py, 7202, 7202, "    @staticmethod\n    def __insert_after(left, uses):\n        node = LFUCache._Link(uses)\n        node.prev, node.next = left, left.next\n        node.next.prev = left.next = node\n        return node\n\n"]
      - [src/cachetools/__init__.py, 7473, 7488, "self.__insert_after(link, "]
      - [src/cachetools/__init__.py, 7503, 7612, ""]
