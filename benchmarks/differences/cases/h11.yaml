repository: python-hyper/h11
commit: 62c5068c971579d61fa1b55373390e12f25fd856
use: held-out
application: false
# Surviving mutants that were skipped, because no use of public names exposes them: 3
cases:
  - name: condition-connection-288
    kind: mutant
    edits:
      - [h11/_connection.py, 9993, 10015, "False"]
    witness: |
      import h11
      c = h11.Connection(h11.SERVER)
      c.receive_data(b"HEAD / HTTP/1.1\r\nHost: a\r\n\r\n")
      c.next_event()
      c.send(h11.Response(status_code=200, headers=[("Content-Length", "5")]))
      c.send(h11.EndOfMessage())
  - name: statement-receivebuffer-72
    kind: mutant
    edits:
      - [h11/_receivebuffer.py, 2399, 2425, "pass"]
    witness: |
      import h11
      c = h11.Connection(h11.SERVER)
      c.receive_data(b"PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1;long=1")
      c.next_event()
      c.next_event()
      c.receive_data(b"\r\nx\r\n0\r\n\r\n")
      c.next_event()
      c.next_event()
  - name: constant-receivebuffer-92
    kind: mutant
    edits:
      - [h11/_receivebuffer.py, 3012, 3013, "1"]
    witness: |
      import h11
      c = h11.Connection(h11.SERVER)
      c.receive_data(b"PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n\r\n")
      c.next_event()
      c.next_event()
  - name: constant-events-259
    kind: mutant
    edits:
      - [h11/_events.py, 8182, 8186, "False"]
    witness: |
      import h11
      setattr(h11.Data(b"a"), "data", b"b")
  - name: argument-events-40
    kind: mutant
    edits:
      - [h11/_events.py, 917, 930, ""]
    witness: |
      import h11
      setattr(h11.Request(method="GET", target="/", headers=[("Host", "a")]), "target", b"/x")
  - name: constant-receivebuffer-110
    kind: mutant
    edits:
      - [h11/_receivebuffer.py, 3627, 3628, "2"]
    witness: |
      import h11
      c = h11.Connection(h11.SERVER)
      c.receive_data(b"\nGET")
      try:
          c.next_event()
      except h11.RemoteProtocolError:
          pass
      c.trailing_data
  - name: operator-connection-118
    kind: mutant
    edits:
      - [h11/_connection.py, 3359, 3360, "<="]
    witness: |
      import h11
      c = h11.Connection(h11.SERVER)
      c.receive_data(b"CONNECT a:1 HTTP/1.1\r\nHost: a\r\n\r\n")
      c.next_event()
      c.next_event()
      c.send(h11.Response(status_code=300, headers=[]))
  - name: states-are-not-copied
    kind: slip
    edits:
      - [h11/_connection.py, 7072, 7077, ""]
      - [h11/_connection.py, 7096, 7097, ""]
    witness: |
      import h11
      c = h11.Connection(h11.SERVER)
      before = c.states
      c.receive_data(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n")
      c.next_event()
      before
  - name: buffer-limit-off-by-one
    kind: slip
    edits:
      - [h11/_connection.py, 18771, 18773, "room = self._max_incomplete_event_size -"]
      - [h11/_connection.py, 18799, 18833, "\n                if room <= 0"]
    witness: |
      import h11
      c = h11.Connection(h11.SERVER, max_incomplete_event_size=5)
      c.receive_data(b"GET /")
      c.next_event()
  - name: other-connection-tokens-lost
    kind: slip
    edits:
      - [h11/_connection.py, 26431, 26585, ""]
      - [h11/_connection.py, 26648, 26666, "[b\"close\"]"]
    witness: |
      import h11
      c = h11.Connection(h11.SERVER)
      c.receive_data(b"GET / HTTP/1.0\r\nHost: a\r\n\r\n")
      c.next_event()
      c.send(h11.Response(status_code=200, headers=[("Connection", "upgrade")]))
  - name: text-encoded-as-latin-1
    kind: slip
    edits:
      - [h11/_util.py, 4756, 4759, "return"]
      - [h11/_util.py, 4770, 4775, "latin-1"]
    witness: |
      import h11
      h11.Response(status_code=200, headers=[], reason="é")
  - name: highest-status-refused
    kind: slip
    edits:
      - [h11/_events.py, 7847, 7859, ""]
      - [h11/_events.py, 7877, 7883, "not in range(200, 999"]
    witness: |
      import h11
      h11.Response(status_code=999, headers=[])
  - name: length-digits-off-by-one
    kind: slip
    edits:
      - [h11/_headers.py, 6018, 6021, "int"]
      - [h11/_headers.py, 6030, 6031, "= 10**"]
    witness: |
      import h11
      h11.Response(status_code=200, headers=[("Content-Length", "0" * 21)])
  - name: rename-connection-fields
    kind: refactor
    edits:
      - [h11/_connection.py, 5253, 5279, "_limit"]
      - [h11/_connection.py, 6002, 6017, "_inbox"]
      - [h11/_connection.py, 6169, 6184, "_inbox"]
      - [h11/_connection.py, 6199, 6221, "_saw_eof"]
      - [h11/_connection.py, 6584, 6599, "_verb"]
      - [h11/_connection.py, 8262, 8277, "_verb"]
      - [h11/_connection.py, 10034, 10049, "_verb"]
      - [h11/_connection.py, 11834, 11849, "_verb"]
      - [h11/_connection.py, 13216, 13231, "_inbox"]
      - [h11/_connection.py, 13239, 13261, "_saw_eof"]
      - [h11/_connection.py, 15117, 15139, "_saw_eof"]
      - [h11/_connection.py, 15237, 15252, "_inbox"]
      - [h11/_connection.py, 15292, 15314, "_saw_eof"]
      - [h11/_connection.py, 15784, 15799, "_inbox"]
      - [h11/_connection.py, 16000, 16015, "_inbox"]
      - [h11/_connection.py, 16067, 16082, "_inbox"]
      - [h11/_connection.py, 16092, 16114, "_saw_eof"]
      - [h11/_connection.py, 18783, 18798, "_inbox"]
      - [h11/_connection.py, 18807, 18833, "_limit"]
      - [h11/_connection.py, 19148, 19170, "_saw_eof"]
      - [h11/_connection.py, 24421, 24436, "_verb"]
      - [h11/_connection.py, 26155, 26170, "_verb"]
  - name: reorder-io-arguments
    kind: refactor
    edits:
      - [h11/_connection.py, 5837, 5837, "WRITERS, "]
      - [h11/_connection.py, 5850, 5865, ""]
      - [h11/_connection.py, 5910, 5910, "READERS, "]
      - [h11/_connection.py, 5925, 5940, ""]
      - [h11/_connection.py, 11324, 11324, "        io_dict: Union[ReadersType, WritersType],\n"]
      - [h11/_connection.py, 11384, 11436, " = None,\n"]
      - [h11/_connection.py, 12583, 12583, "WRITERS, "]
      - [h11/_connection.py, 12603, 12612, ""]
      - [h11/_connection.py, 12721, 12721, "READERS, "]
      - [h11/_connection.py, 12743, 12752, ""]
  - name: lazy-header-pairs
    kind: refactor
    edits:
      - [h11/_headers.py, 3662, 3662, "("]
      - [h11/_headers.py, 3675, 3675, ", \"_pairs\")"]
      - [h11/_headers.py, 3793, 3793, "        self._pairs = None\n"]
      - [h11/_headers.py, 4204, 4204, "        if self._pairs is None:\n            self._pairs = [item[1:] for item in self._full_items]\n        if isinstance(idx, int):\n            return self._pairs[idx]\n"]
  - name: equivalent-grammar
    kind: refactor
    edits:
      - [h11/_abnf.py, 2062, 2071, "!-~"]
      - [h11/_abnf.py, 3619, 3627, "\\d\\d\\d"]
      - [h11/_abnf.py, 4161, 4170, "a-fA-F\\d"]
  - name: count-received-bytes
    kind: refactor
    edits:
      - [h11/_readers.py, 4171, 4190, "_received = 0"]
      - [h11/_readers.py, 4287, 4297, "_received"]
      - [h11/_readers.py, 4301, 4302, "self._length"]
      - [h11/_readers.py, 4384, 4394, "_length - self._received"]
      - [h11/_readers.py, 4458, 4470, "_received +"]
      - [h11/_readers.py, 4737, 4762, "_received"]
  - name: host-first-by-sorting
    kind: refactor
    edits:
      - [h11/_writers.py, 892, 928, ""]
      - [h11/_writers.py, 946, 950, "_"]
      - [h11/_writers.py, 961, 989, "sorted(headers._full_items, key=lambda h: h[1] !"]
      - [h11/_writers.py, 998, 1012, "):\n        "]
      - [h11/_writers.py, 1053, 1178, ""]
  - name: simplify-receive-buffer
    kind: refactor
    edits:
      - [h11/_receivebuffer.py, 1747, 1752, "_pending"]
      - [h11/_receivebuffer.py, 1935, 1940, "_pending"]
      - [h11/_receivebuffer.py, 2093, 2098, "_pending"]
      - [h11/_receivebuffer.py, 2198, 2203, "_pending"]
      - [h11/_receivebuffer.py, 2214, 2222, "_take"]
      - [h11/_receivebuffer.py, 2345, 2350, "_pending"]
      - [h11/_receivebuffer.py, 2376, 2381, "_pending"]
      - [h11/_receivebuffer.py, 2659, 2664, "_pending"]
      - [h11/_receivebuffer.py, 2738, 2746, "_take"]
      - [h11/_receivebuffer.py, 3070, 3075, "_pending"]
      - [h11/_receivebuffer.py, 3187, 3192, "_pending"]
      - [h11/_receivebuffer.py, 3314, 3322, "_take"]
      - [h11/_receivebuffer.py, 3573, 3594, "for ending in ("]
      - [h11/_receivebuffer.py, 3599, 3681, ","]
      - [h11/_receivebuffer.py, 3689, 3689, ")"]
      - [h11/_receivebuffer.py, 3703, 3703, "if "]
      - [h11/_receivebuffer.py, 3708, 3732, "_pending.startswith(ending):\n                self._take(len(ending))\n                "]
      - [h11/_receivebuffer.py, 3860, 3865, "_pending"]
      - [h11/_receivebuffer.py, 3980, 3985, "_pending"]
      - [h11/_receivebuffer.py, 4082, 4093, "end()"]
      - [h11/_receivebuffer.py, 4113, 4121, "_take"]
      - [h11/_receivebuffer.py, 5184, 5189, "_pending"]
