def test_rate():
    assert open(".config/rate").read() == "10\n"
