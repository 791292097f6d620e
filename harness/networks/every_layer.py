"""Exposes all of a TFLite backbone, where a card names only a few of its layers."""

from dataclasses import replace
from pathlib import Path

from harness.inference.runtime import is_onnx
from harness.networks.graph import Graph
from harness.networks.network import Network


def with_every_layer(network: Network) -> Network | None:
    """None where the network has no graph that can be tapped."""
    card = network.card
    if card is None or not card.features or is_onnx(card.model):
        return None
    graph = Graph(Path(card.model), network.model)
    model, places = graph.tapped(graph.convolutions_up_to(graph.outputs[card.features[-1]]))
    return replace(Network.of_model(replace(card, features=places), model), name=network.name)
