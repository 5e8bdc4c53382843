"""The network as an ONNX model. It works on whole boards, and masks the cells that are no part of a sum."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mines_agents.networks.graph.architecture import (
    FIXED_INSET,
    LAST_SUM_SCALE,
    LOGIT_SCALE,
    MASKED,
    NORM_EPSILON,
    SAME_LOGIT,
    Weights,
    number_table,
)
from mines_env.config import FIRST_CLICKS, FLAG, OPENED_0, OPENED_8, OPENED_MINE, UNOPENED, ZERO_PROMISES
from mines_env.plumbing.checks import check_choice
from mines_env.version import __version__

_OPSET = 18
_IR_VERSION = 8
_SIDES = np.array([2, 3])


def onnx_model(weights: Weights, first_click: str = "safe") -> onnx.ModelProto:
    """A model from `state`, uint8 (n, height, width), and `mines`, int64 (n,), to `logits`, float32 (n, height, width).

    The first of a board's highest logits is the move that the agent plays under the rule `first_click`.
    """
    promises_zero = check_choice("first_click", first_click, FIRST_CLICKS) in ZERO_PROMISES
    network = _Network(weights)
    network.nodes.append(helper.make_node("Identity", [network.logits(promises_zero).name], ["logits"]))
    board = ["n", "height", "width"]
    inputs = [
        helper.make_tensor_value_info("state", TensorProto.UINT8, board),
        helper.make_tensor_value_info("mines", TensorProto.INT64, ["n"]),
    ]
    outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, board)]
    graph = helper.make_graph(network.nodes, "minesweeper", inputs, outputs, network.constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    model.producer_name = "mines-env"
    model.producer_version = __version__
    helper.set_model_props(model, {"first_click": first_click})
    return model


class _Value:
    """A tensor in the graph. Arithmetic on it adds nodes."""

    def __init__(self, graph: "_Graph", name: str) -> None:
        self._graph = graph
        self.name = name

    def __add__(self, other: Any) -> "_Value":
        return self._graph.op("Add", self, other)

    def __sub__(self, other: Any) -> "_Value":
        return self._graph.op("Sub", self, other)

    def __mul__(self, other: Any) -> "_Value":
        return self._graph.op("Mul", self, other)

    def __truediv__(self, other: Any) -> "_Value":
        return self._graph.op("Div", self, other)


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> _Value:
        """Add a node. An input may be an array, or a number, which counts as a float."""
        names = [self._name(value) for value in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return _Value(self, output)

    def as_float(self, value: _Value) -> _Value:
        return self.op("Cast", value, to=TensorProto.FLOAT)

    def _name(self, value: Any) -> str:
        if isinstance(value, _Value):
            return value.name
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


class _Network(_Graph):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self._weights = weights
        op = self.op
        state = op("Unsqueeze", self.as_float(_Value(self, "state")), np.array([1]))
        self._state = state
        self._is_number = self._is(OPENED_0, OPENED_8)
        self._is_hidden = self._is(UNOPENED, UNOPENED) + self._is(FLAG, FLAG)
        self._is_frontier = self._is_hidden * op("Min", self._around(self._is_number, 1), 1)
        self._room = self._around(self._is_hidden, 1)
        self._counts = (state - OPENED_0) * self._is_number
        mines = op("Unsqueeze", self.as_float(_Value(self, "mines")), np.array([1, 2, 3]))
        self._mines = mines * weights.architecture.mine_count
        self._interior = self._total(self._is_hidden - self._is_frontier)

    def logits(self, promises_zero: bool) -> _Value:
        op = self.op
        shape, tensors = self._weights
        numbers = self._look_up(number_table(self._weights), self._counts * 9 + self._room)
        initial = self._board_features() + self._state * 0
        cells = self._update(shape.frontier_update(-1), initial, numbers * self._is_number)
        for turn in range(shape.rounds):
            numbers = self._update(shape.number_update(turn), numbers, cells * self._is_frontier)
            cells = self._update(shape.frontier_update(turn), cells, numbers * self._is_number)
            if turn == shape.balance_turn:
                cells = self._with_balance(cells)
        cells = self._with_balance(op("Where", op("Greater", self._is_frontier, 0), cells, initial))
        cells += self._look_up(tensors["elbow_room.weight"], self._room)
        is_untouched = op("Equal", self._total(self._is(OPENED_0, FLAG)), 0)
        if promises_zero and shape.start == "learned":
            cells += self.as_float(is_untouched) * tensors["promise"][:, None, None]
        for name in shape.last_updates:
            cells = self._update(name, cells, cells * self._is_hidden * LAST_SUM_SCALE)

        logits = op("Gather", self._linear("heads", cells), np.array([0]), axis=1) * LOGIT_SCALE
        logits = op("Where", op("Equal", self._state, UNOPENED), logits, MASKED)
        if promises_zero and shape.start == "fixed":
            logits = op("Where", op("And", is_untouched, op("Not", self._fixed_start())), MASKED, logits)
        best = op("ReduceMax", logits, _SIDES)
        return op("Squeeze", op("Where", op("Less", logits, best - SAME_LOGIT), logits, best), np.array([1]))

    def _is(self, lowest: int, highest: int) -> _Value:
        return self.as_float(self.op("Equal", self.op("Clip", self._state, lowest, highest), self._state))

    def _total(self, values: _Value) -> _Value:
        return self.op("ReduceSum", values, _SIDES)

    def _around(self, values: _Value, channels: int) -> _Value:
        ring = np.ones((channels, 1, 3, 3), np.float32)
        ring[:, :, 1, 1] = 0
        return self.op("Conv", values, ring, pads=[1] * 4, group=channels)

    def _linear(self, name: str, values: _Value) -> _Value:
        tensors = self._weights.tensors
        bias = [tensors[f"{name}.bias"]] if f"{name}.bias" in tensors else []
        return self.op("Conv", values, tensors[f"{name}.weight"][:, :, None, None], *bias)

    def _look_up(self, table: np.ndarray, rows: _Value) -> _Value:
        indices = self.op("Cast", self.op("Squeeze", rows, np.array([1])), to=TensorProto.INT64)
        return self.op("Transpose", self.op("Gather", table, indices), perm=[0, 3, 1, 2])

    def _update(self, name: str, cells: _Value, others: _Value) -> _Value:
        op = self.op
        channel_axis = np.array([1])
        around = self._around(others, self._weights.architecture.channels)
        hidden = op("Relu", self._linear(f"{name}.own", cells) + self._linear(f"{name}.around", around))
        cells = cells + self._linear(f"{name}.out", hidden)
        cells = cells - op("ReduceMean", cells, channel_axis)
        return cells / op("Sqrt", op("ReduceMean", cells * cells, channel_axis) + NORM_EPSILON)

    def _board_features(self) -> _Value:
        op = self.op
        mines = self._mines
        hidden = self._total(self._is_hidden)
        cells = self._total(self._is(UNOPENED, OPENED_MINE - 1))
        inputs = [
            mines * 5 / op("Max", cells, 1) - 1,
            mines / op("Max", hidden, 1),
            op("Div", 2, op("Relu", hidden - mines) + 1),
            op("Reciprocal", self._interior + 1),
        ]
        return self._linear("board_facts", op("Concat", *inputs, axis=1))

    def _with_balance(self, cells: _Value) -> _Value:
        if not self._weights.architecture.mine_count:
            return cells
        op = self.op
        interior = self._interior
        left = self._mines - self._total(op("Sigmoid", self._linear("risk", cells)) * self._is_frontier)
        density = op("Clip", left / (interior + 1), -1, 2)
        inputs = [density * 2, op("Tanh", left / 2), op("Tanh", (interior - left) / 2), op("Reciprocal", interior + 1)]
        return cells + self._linear("mine_balance", op("Concat", *inputs, axis=1))

    def _fixed_start(self) -> _Value:
        op = self.op
        on_board = self._is(UNOPENED, OPENED_MINE - 1)
        in_line = []
        for axis in _SIDES:
            inset = op("Min", op("Floor", op("ReduceSum", on_board, axis[None]) / 2), FIXED_INSET)
            in_line.append(op("Equal", op("CumSum", on_board, np.array(axis)), inset + 1))
        return op("And", *in_line)
