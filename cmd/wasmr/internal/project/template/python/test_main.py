from wasmr import testing


def test_counts_words() -> None:
    result = testing.run(".", "to be\nor not to be\n")
    assert result.sorted() == ["be\t2", "not\t1", "or\t1", "to\t2"]
