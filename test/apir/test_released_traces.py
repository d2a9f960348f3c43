import numpy as np
import pytest
from trace_support import RELEASED, SCENARIOS, STRIDE, play


@pytest.mark.parametrize("compiled", [None, False], ids=["default", "numpy"])
@pytest.mark.parametrize("name", SCENARIOS)
def test_the_limiter_sends_what_the_release_sent(name, compiled):
    outputs, states = play(SCENARIOS[name], seed=list(SCENARIOS).index(name), compiled=compiled)
    with np.load(RELEASED) as released:
        np.testing.assert_allclose(outputs[::STRIDE], released[name], rtol=0, atol=1e-11)
        assert states[::STRIDE].tolist() == released[f"{name}: states"].tolist()
