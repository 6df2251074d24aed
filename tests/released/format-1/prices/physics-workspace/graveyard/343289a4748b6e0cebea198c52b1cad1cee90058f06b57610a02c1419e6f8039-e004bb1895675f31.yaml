candidate: "343289a4748b6e0cebea198c52b1cad1cee90058f06b57610a02c1419e6f8039"
message: "Divide by 101"
parent: "9b6cb912557dd8cdc9b82ccf0f50253fcd9839e72b4bc9c83cfa03a118c0e1ef"
restore: "physics checkout 343289a4748b"
delta_count: 7
deltas:
  - cites: "prices/__init__.py::prices.total"
    says: "The test passes."
    count: 1
    first:
      - id: "b1ca2a6e10758e397c2e19b9ad60174307ac094c1b2e69553639c56a9f6e8240"
        class: "contradiction"
        scenario: "f1645cdf838992509a021fa506194fa1ed8cd44af3f20f66b99f96ee306cd070"
        trace: "64cae4217a5e3a5d9f266f1f7cedc3ea2ae522eb019fa863500797cb9c4a7a2d"
        detail: |
          002 The price after a discount.
            003 
            004     >>> total(200, 50)
            Expected:
                100
            Got:
                101

            prices/__init__.py:4: DocTestFailure
  - cites: "tests/test_prices.py::TestFree::test_nothing_is_paid"
    says: "The test passes."
    count: 1
    first:
      - id: "25e38497b4f85a5e31107e3ca818502fac0526c247d226ceb62ca80df6c984f7"
        class: "contradiction"
        scenario: "f1645cdf838992509a021fa506194fa1ed8cd44af3f20f66b99f96ee306cd070"
        trace: "64cae4217a5e3a5d9f266f1f7cedc3ea2ae522eb019fa863500797cb9c4a7a2d"
        detail: |
          tests/test_prices.py:40: in test_nothing_is_paid
                assert self.paid(70) == 0
            E   assert 1 == 0
            E    +  where 1 = paid(70)
            E    +    where paid = <test_prices.TestFree object at 0x…>.paid
  - cites: "tests/test_prices.py::test_computed_rows[100-90]"
    says: "The test passes."
    count: 1
    first:
      - id: "497757a2e3a87a4eaa44fd4cb9a37a76f2183d7d1f22e3f679bff1b3c86882b4"
        class: "contradiction"
        scenario: "f1645cdf838992509a021fa506194fa1ed8cd44af3f20f66b99f96ee306cd070"
        trace: "64cae4217a5e3a5d9f266f1f7cedc3ea2ae522eb019fa863500797cb9c4a7a2d"
        detail: |
          tests/test_prices.py:22: in test_computed_rows
                assert total(price, 10) == paid
            E   assert 91 == 90
            E    +  where 91 = total(100, 10)
  - cites: "tests/test_prices.py::test_computed_rows[200-180]"
    says: "The test passes."
    count: 1
    first:
      - id: "4023d92ac8b6b6cd8189038d46bf1e6bb52176262a78764237d99fe57c4e5163"
        class: "contradiction"
        scenario: "f1645cdf838992509a021fa506194fa1ed8cd44af3f20f66b99f96ee306cd070"
        trace: "64cae4217a5e3a5d9f266f1f7cedc3ea2ae522eb019fa863500797cb9c4a7a2d"
        detail: |
          tests/test_prices.py:22: in test_computed_rows
                assert total(price, 10) == paid
            E   assert 181 == 180
            E    +  where 181 = total(200, 10)
  - cites: "tests/test_prices.py::test_half"
    says: "The test passes."
    count: 1
    first:
      - id: "db3441c7bc777baae3044132bcb258b71200ad18a553e0e600aa5bcb009ee868"
        class: "contradiction"
        scenario: "f1645cdf838992509a021fa506194fa1ed8cd44af3f20f66b99f96ee306cd070"
        trace: "64cae4217a5e3a5d9f266f1f7cedc3ea2ae522eb019fa863500797cb9c4a7a2d"
        detail: |
          tests/test_prices.py:57: in test_half
                assert total(10, 50) == 5
            E   assert 6 == 5
            E    +  where 6 = total(10, 50)
  - cites: "tests/test_prices.py::test_literal_rows[999-900]"
    says: "The test passes."
    count: 1
    first:
      - id: "0b2836c2aff18521ef500585a66e0b6da754e0919c7ffd4f4031de984f54e066"
        class: "contradiction"
        scenario: "f1645cdf838992509a021fa506194fa1ed8cd44af3f20f66b99f96ee306cd070"
        trace: "64cae4217a5e3a5d9f266f1f7cedc3ea2ae522eb019fa863500797cb9c4a7a2d"
        detail: |
          tests/test_prices.py:17: in test_literal_rows
                assert total(price, 10) == paid
            E   assert 901 == 900
            E    +  where 901 = total(999, 10)
  - cites: "tests/test_prices.py::test_quarter"
    says: "The test passes."
    count: 1
    first:
      - id: "b2e6bc77ad80b3add25f397e0c1546e101de6019561d4a6855924c6a45bc6bc7"
        class: "contradiction"
        scenario: "f1645cdf838992509a021fa506194fa1ed8cd44af3f20f66b99f96ee306cd070"
        trace: "64cae4217a5e3a5d9f266f1f7cedc3ea2ae522eb019fa863500797cb9c4a7a2d"
        detail: |
          tests/test_prices.py:65: in test_quarter
                assert total(100, 25) == 75
            E   assert 76 == 75
            E    +  where 76 = total(100, 25)
diff: |
  --- a/body/prices/__init__.py
  +++ b/body/prices/__init__.py
  @@ -4,7 +4,7 @@
       >>> total(200, 50)
       100
       """
  -    return cents - cents * percent // 100
  +    return cents - cents * percent // 101
   
   
   def label(cents):
