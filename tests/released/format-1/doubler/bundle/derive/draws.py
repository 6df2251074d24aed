from hypothesis import strategies as st

setups = st.fixed_dictionaries({"n": st.integers(0, 999)})
