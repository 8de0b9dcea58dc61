"""Saves plan.bin for attention on a GPU that is only described:  frontend_attention.py VARIANT."""

import sys
from pathlib import Path

import cudnn

from support.described_gpu import H100

HALF, FLOAT = cudnn.data_type.HALF, cudnn.data_type.FLOAT
DIMS, STRIDES = [2, 4, 128, 64], [32768, 8192, 64, 1]


def new_graph():
    return cudnn._compiled_module.backend_graph(
        io_data_type=HALF,
        intermediate_data_type=FLOAT,
        compute_data_type=FLOAT,
        device_property=cudnn.create_device_properties(H100),
        sm_version=90,
    )


def build(variant):
    graph = new_graph()

    def tensor(uid, dims=DIMS, strides=STRIDES, data_type=HALF):
        return graph.tensor(dim=dims, stride=strides, data_type=data_type, uid=uid)

    settings = {"q": tensor(1), "k": tensor(2), "v": tensor(3), "attn_scale": 0.125}
    if "causal" in variant:
        settings["use_causal_mask"] = True
    if "window" in variant:
        settings |= {"diagonal_band_left_bound": 32, "diagonal_band_right_bound": 0}
    if "bias" in variant:
        settings["bias"] = tensor(9, [1, 1, 128, 128], [16384, 16384, 128, 1])
    if "backward" in variant:
        statistics = tensor(6, [2, 4, 128, 1], [512, 128, 1, 1], FLOAT)
        outputs = graph.sdpa_backward(o=tensor(4), dO=tensor(5), stats=statistics, **settings)
    else:
        *outputs, statistics = graph.sdpa(generate_stats=True, **settings)
        statistics.set_output(True).set_data_type(FLOAT).set_uid(6)
    for uid, output in enumerate(outputs, 11):
        output.set_output(True).set_dim(DIMS).set_stride(STRIDES).set_uid(uid)
    graph.validate()
    graph.build_operation_graph()
    graph.create_execution_plans([cudnn.heur_mode.A])
    graph.check_support()
    graph.build_plans()
    return graph


if __name__ == "__main__":
    Path("plan.bin").write_bytes(bytes(build(sys.argv[1]).serialize()))
