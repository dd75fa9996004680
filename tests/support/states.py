"""Stream states for tests of the parts around them."""

from filterd.state.bus import EventBus
from filterd.state.metrics import Metrics
from filterd.state.streams import StreamStates


class MeteredStates(StreamStates):
    """With `metrics` on the bus, as in the daemon."""

    def __init__(self):
        self.metrics = Metrics()
        super().__init__(EventBus(self.metrics))
