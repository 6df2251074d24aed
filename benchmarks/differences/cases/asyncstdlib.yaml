repository: maxfischer2781/asyncstdlib
commit: c899bfeebdce313c3b1ffd7def487693ca801b75
use: tuning
application: false
# Surviving mutants that were skipped, because no use of public names exposes them: 2
cases:
  - name: push-returns-nothing
    kind: mutant
    edits:
      - [asyncstdlib/contextlib.py, 12939, 12943, "None"]
    witness: |
      import asyncio
      import asyncstdlib as a
      a.ExitStack().push(print)
  - name: bound-cache-rebinds-to-nothing
    kind: mutant
    edits:
      - [asyncstdlib/_lrucache.py, 4493, 4535, "None"]
    witness: |
      import asyncio
      import asyncstdlib as a
      class Box:
          @a.lru_cache
          async def get(self):
              return 1
      class Other:
          get = Box().get
      Other().get is None
  - name: name-of-nameless-cache
    kind: mutant
    edits:
      - [asyncstdlib/_lrucache.py, 5125, 5128, "'?X'"]
    witness: |
      import asyncio
      import asyncstdlib as a
      import functools
      async def one(self):
          return 1
      class Box:
          get = a.lru_cache(functools.partial(one))
          def __repr__(self):
              return "box"
      Box().get
  - name: merge-closes-plain-iterator
    kind: mutant
    edits:
      - [asyncstdlib/heapq.py, 4824, 4856, "True"]
    witness: |
      import asyncio
      import asyncstdlib as a
      class Once:
          left = 1
          def __aiter__(self):
              return self
          async def __anext__(self):
              if not self.left:
                  raise StopAsyncIteration
              self.left = 0
              return 1
      asyncio.run(a.list(a.merge(Once())))
  - name: bound-cache-has-no-function
    kind: mutant
    edits:
      - [asyncstdlib/_lrucache.py, 4302, 4311, "None"]
    witness: |
      import asyncio
      import asyncstdlib as a
      class Box:
          @a.lru_cache
          async def get(self):
              return 1
      Box().get.__func__ is Box.get
  - name: anything-can-be-pushed
    kind: mutant
    edits:
      - [asyncstdlib/contextlib.py, 12665, 12679, "True"]
    witness: |
      import asyncio
      import asyncstdlib as a
      a.ExitStack().push(1)
  - name: falsy-initial-value
    kind: slip
    edits:
      - [asyncstdlib/itertools.py, 3078, 3105, "or"]
    witness: |
      import asyncio
      import asyncstdlib as a
      asyncio.run(a.list(a.accumulate([1, 2], initial=0)))
  - name: any-leaves-iterator-open
    kind: slip
    edits:
      - [asyncstdlib/builtins.py, 3394, 3448, ""]
      - [asyncstdlib/builtins.py, 3469, 3492, "aiter(iterable):\n        "]
      - [asyncstdlib/builtins.py, 3503, 3520, "\n            "]
    witness: |
      import asyncio
      import asyncstdlib as a
      async def ones():
          yield 1
          yield 1
      async def main():
          items = ones()
          await a.any(items)
          return await a.list(items)
      asyncio.run(main())
  - name: keywords-lose-to-pairs
    kind: slip
    edits:
      - [asyncstdlib/builtins.py, 13950, 14005, "return {**kwargs, **"]
      - [asyncstdlib/builtins.py, 14014, 14014, "}"]
    witness: |
      import asyncio
      import asyncstdlib as a
      asyncio.run(a.dict([("a", 1)], a=2))
  - name: hit-does-not-refresh
    kind: slip
    edits:
      - [asyncstdlib/_lrucache.py, 15281, 15309, "[key] = result"]
    witness: |
      import asyncio
      import asyncstdlib as a
      @a.lru_cache(maxsize=2)
      async def same(value):
          return value
      for value in (1, 2, 1, 3, 1):
          asyncio.run(same(value))
      same.cache_info()
  - name: keyword-names-not-in-key
    kind: slip
    edits:
      - [asyncstdlib/_lrucache.py, 10532, 10537, "values"]
    witness: |
      import asyncio
      import asyncstdlib as a
      @a.lru_cache
      async def given(**options):
          return options
      asyncio.run(given(x=1))
      asyncio.run(given(y=1))
  - name: sentinel-by-identity
    kind: slip
    edits:
      - [asyncstdlib/builtins.py, 2806, 2812, "while (value :"]
      - [asyncstdlib/builtins.py, 2829, 2848, ") is not"]
      - [asyncstdlib/builtins.py, 2878, 2910, ""]
    witness: |
      import asyncio
      import asyncstdlib as a
      asyncio.run(a.list(a.iter([0, 0.0, 1].pop, 0)))
  - name: merge-is-unstable
    kind: slip
    edits:
      - [asyncstdlib/heapq.py, 3964, 3964, "-"]
      - [asyncstdlib/heapq.py, 3988, 3989, ""]
    witness: |
      import asyncio
      import asyncstdlib as a
      asyncio.run(a.list(a.merge(["a"], ["b"], key=len)))
  - name: cycle-skips-falsy-buffer
    kind: slip
    edits:
      - [asyncstdlib/itertools.py, 1584, 1628, "while any(buffer)"]
    witness: |
      import asyncio
      import asyncstdlib as a
      asyncio.run(a.list(a.islice(a.cycle([0]), 3)))
  - name: rename-private-names
    kind: refactor
    edits:
      - [asyncstdlib/itertools.py, 12613, 12623, "_siblings"]
      - [asyncstdlib/itertools.py, 12690, 12700, "_siblings"]
      - [asyncstdlib/itertools.py, 13284, 13298, "_fetch"]
      - [asyncstdlib/itertools.py, 13475, 13489, "_fetch"]
      - [asyncstdlib/itertools.py, 14136, 14146, "_siblings"]
      - [asyncstdlib/itertools.py, 14190, 14200, "_siblings"]
      - [asyncstdlib/itertools.py, 14332, 14342, "_siblings"]
      - [asyncstdlib/itertools.py, 16257, 16266, "_branches"]
      - [asyncstdlib/itertools.py, 16820, 16830, "_siblings"]
      - [asyncstdlib/itertools.py, 16883, 16892, "_branches"]
      - [asyncstdlib/itertools.py, 17161, 17170, "_branches"]
      - [asyncstdlib/itertools.py, 17484, 17493, "_branches"]
      - [asyncstdlib/itertools.py, 17579, 17588, "_branches"]
      - [asyncstdlib/itertools.py, 17827, 17836, "_branches"]
      - [asyncstdlib/itertools.py, 20523, 20536, "_Cursor"]
      - [asyncstdlib/itertools.py, 20714, 20728, "_pending"]
      - [asyncstdlib/itertools.py, 21038, 21052, "_pending"]
      - [asyncstdlib/itertools.py, 21243, 21257, "_pending"]
      - [asyncstdlib/itertools.py, 21399, 21413, "_pending"]
      - [asyncstdlib/itertools.py, 21601, 21637, "_pending = self._pending"]
      - [asyncstdlib/itertools.py, 22164, 22177, "_Cursor"]
      - [asyncstdlib/itertools.py, 24631, 24644, "_Cursor"]
  - name: reorder-private-arguments
    kind: refactor
    edits:
      - [asyncstdlib/builtins.py, 9238, 9257, "True, key, iterable"]
      - [asyncstdlib/builtins.py, 10199, 10219, "False, key, iterable"]
      - [asyncstdlib/builtins.py, 10256, 10281, "invert: bool"]
      - [asyncstdlib/builtins.py, 10327, 10339, "iterable: AnyIterable[LT]"]
  - name: store-then-evict
    kind: refactor
    edits:
      - [asyncstdlib/_lrucache.py, 14755, 15216, "self.__remember(key, result)"]
      - [asyncstdlib/_lrucache.py, 15365, 15365, "\n    def __remember(self, entry: Any, value: Any) -> None:\n        self.__cache.setdefault(entry, value)\n        if len(self.__cache) > self.__maxsize:\n            del self.__cache[next(iter(self.__cache))]\n"]
  - name: batches-without-reuse
    kind: refactor
    edits:
      - [asyncstdlib/itertools.py, 3997, 4111, "async for element in item_iter:\n            "]
      - [asyncstdlib/itertools.py, 4124, 4147, "element)\n            if len(batch) == n:"]
      - [asyncstdlib/itertools.py, 4182, 4230, "\n                batch = []\n        "]
      - [asyncstdlib/itertools.py, 4238, 4306, " and strict:\n            "]
      - [asyncstdlib/itertools.py, 4363, 4380, "\n        if batch:\n            "]
  - name: extract-closing-helper
    kind: refactor
    edits:
      - [asyncstdlib/builtins.py, 4934, 5128, "await _close_each(aiters)\n\n\nasync def _close_each(sources: Any) -> None:\n    for source in sources:\n        if hasattr(source, \"aclose\"):\n            await source."]
  - name: dropwhile-with-flag
    kind: refactor
    edits:
      - [asyncstdlib/itertools.py, 7956, 8076, "dropping = True"]
      - [asyncstdlib/itertools.py, 8127, 8127, "dropping = dropping and bool(await predicate(item))\n            if not dropping:\n                "]
  - name: rename-heap-helpers
    kind: refactor
    edits:
      - [asyncstdlib/heapq.py, 356, 364, "_Source"]
      - [asyncstdlib/heapq.py, 1290, 1298, "_Source"]
      - [asyncstdlib/heapq.py, 1466, 1474, "_Source"]
      - [asyncstdlib/heapq.py, 1686, 1694, "_Source"]
      - [asyncstdlib/heapq.py, 2482, 2490, "_Source"]
      - [asyncstdlib/heapq.py, 2601, 2609, "_Source"]
      - [asyncstdlib/heapq.py, 3924, 3932, "_Source"]
      - [asyncstdlib/heapq.py, 4049, 4057, "_Source"]
      - [asyncstdlib/heapq.py, 5433, 5441, "_select"]
      - [asyncstdlib/heapq.py, 5769, 5789, "1 - 2 * reverse"]
      - [asyncstdlib/heapq.py, 5966, 5976, "len(n_heap) == 0"]
      - [asyncstdlib/heapq.py, 5997, 5999, "n_heap"]
      - [asyncstdlib/heapq.py, 6365, 6369, ""]
      - [asyncstdlib/heapq.py, 7307, 7315, "_select"]
      - [asyncstdlib/heapq.py, 7812, 7820, "_select"]
