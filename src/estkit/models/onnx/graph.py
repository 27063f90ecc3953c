"""Builds the int8 ONNX graph of a BERT encoder's first layers, from token embeddings to pooled vectors."""

from collections.abc import Mapping

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from estkit.types import Row

_CONTRIB_DOMAIN = "com.microsoft"
_WEIGHT_LEVELS = 63  # 7 bits, because the AVX2 8-bit multiply-add saturates with 8.


class GraphBuilder:
    def __init__(self, weights: Mapping[str, np.ndarray], config: Row) -> None:
        self.weights, self.config = weights, config
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add_node(self, operator: str, *inputs: object, **attributes: object) -> str:
        """Add a node, whose inputs are names or constants, and return its output's name."""
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"node{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def _add_constant(self, value: object) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def add_matmuls(self, hidden_states: str, *layers: str) -> list[str]:
        """Multiply by the weight of each of `layers` in int8. Scales are per token, so a batch cannot affect them."""
        max_magnitude = self.add_node(
            "Max", self.add_node("ReduceMax", self.add_node("Abs", hidden_states), axes=[-1]), np.float32(1e-6)
        )
        input_scale, zero_point = np.float32(1 / 127), np.uint8(128)
        quantized_input = self.add_node(
            "QuantizeLinear", self.add_node("Div", hidden_states, max_magnitude), input_scale, zero_point
        )
        outputs = []
        for layer in layers:
            weight = self.weights[f"{layer}.weight"].T
            scale = np.maximum(np.abs(weight).max(0), 1e-12) / _WEIGHT_LEVELS
            quantized_weight = np.round(weight / scale).astype(np.int8)
            product = self.add_node(
                "MatMulIntegerToFloat",
                quantized_input,
                quantized_weight,
                input_scale,
                scale,
                zero_point,
                domain=_CONTRIB_DOMAIN,
            )
            outputs.append(self.add_node("Mul", product, max_magnitude))
        return outputs

    def add_layer_norm(self, hidden_states: str, residual: str, block: str, *bias: np.ndarray) -> str:
        gamma, beta = self.weights[f"{block}.LayerNorm.weight"], self.weights[f"{block}.LayerNorm.bias"]
        residual_sum = self.add_node("Add", hidden_states, residual)
        residual_sum = self.add_node("Add", residual_sum, *bias) if bias else residual_sum
        return self.add_node("LayerNormalization", residual_sum, gamma, beta, epsilon=self.config["layer_norm_eps"])

    def add_residual_block(self, hidden_states: str, residual: str, block: str) -> str:
        (product,) = self.add_matmuls(hidden_states, f"{block}.dense")
        return self.add_layer_norm(product, residual, block, self.weights[f"{block}.dense.bias"])

    def add_transformer_layer(self, hidden_states: str, name: str) -> str:
        projections = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        biases = np.concatenate([self.weights[f"{projection}.bias"] for projection in projections])
        attention_output = self.add_node(
            "MultiHeadAttention",
            *self.add_matmuls(hidden_states, *projections),
            biases,
            num_heads=self.config["num_attention_heads"],
            domain=_CONTRIB_DOMAIN,
        )
        hidden_states = self.add_residual_block(attention_output, hidden_states, f"{name}.attention.output")
        (intermediate_states,) = self.add_matmuls(hidden_states, f"{name}.intermediate.dense")
        intermediate_states = self.add_node(
            "BiasGelu", intermediate_states, self.weights[f"{name}.intermediate.dense.bias"], domain=_CONTRIB_DOMAIN
        )
        return self.add_residual_block(intermediate_states, hidden_states, f"{name}.output")


def build_encoder_graph(
    weights: Mapping[str, np.ndarray], config: Row, layer_count: int, position_offset: int
) -> bytes:
    """Return the serialized graph. It has no attention mask, so the messages of a batch must have equal length."""
    graph = GraphBuilder(weights, config)
    positions = weights["embeddings.position_embeddings.weight"][position_offset:]
    positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
    position_slice = graph.add_node("Slice", positions, [0], graph.add_node("Shape", "words", start=1, end=2))
    hidden_states = graph.add_layer_norm(
        graph.add_node("Cast", "words", to=TensorProto.FLOAT), position_slice, "embeddings"
    )
    for index in range(layer_count):
        hidden_states = graph.add_transformer_layer(hidden_states, f"encoder.layer.{index}")
    pools = [graph.add_node(pool, hidden_states, axes=[1], keepdims=0) for pool in ("ReduceMean", "ReduceMax")]
    pooled_states = graph.add_node("Concat", *pools, axis=1)
    inputs = [
        helper.make_tensor_value_info("words", TensorProto.FLOAT16, ["messages", "tokens", config["hidden_size"]])
    ]
    outputs = [helper.make_tensor_value_info(pooled_states, TensorProto.FLOAT, None)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB_DOMAIN, 1)],
        ir_version=8,
    )
    return bytes(model.SerializeToString())
