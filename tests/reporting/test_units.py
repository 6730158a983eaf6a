import pytest

from spikevox_neuro.reporting.units import figure


@pytest.mark.parametrize(
    ("value", "text"), [(80, "80"), (80.0, "80.0"), (0.094, "0.0940"), (17750.4, "17,750")]
)
def test_a_count_is_whole_and_a_mean_has_three_digits(value, text):
    assert figure(value) == text
