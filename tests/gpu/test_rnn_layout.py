"""`cudnncheck rnn-layout` against the offsets that cuDNN itself gives."""

import ctypes as c
import itertools
import json
import subprocess

from support.cudnn_binding import Cudnn, Driver
from support.harness import COMMAND, Case, needs_gpu

CELLS = {"relu": "RNN_RELU", "tanh": "RNN_TANH", "lstm": "LSTM", "gru": "GRU"}
BIASES = ("none", "input", "double", "recurrent")
INPUTS = ((7, 9, False), (9, 9, True), (7, 4, False), (9, 4, True))  # size, projection, skipped
BASE = 1 << 32


@needs_gpu
class RnnLayout(Case):
    def pieces(self, rnn, size, pseudo_layers):
        cudnn, found = self.cudnn, set()
        for pseudo_layer, piece in itertools.product(range(pseudo_layers), range(9)):
            addresses = c.c_void_p(), c.c_void_p()
            outputs = [x for pair in zip(self.shapes, map(c.byref, addresses), strict=True) for x in pair]
            cudnn.status("GetRNNWeightParams", self.handle, rnn, pseudo_layer, size, BASE, piece, *outputs)
            for address, shape in zip(addresses, self.shapes, strict=True):
                if address.value:
                    dims, unused = (c.c_int * 3)(), (c.c_int * 3)()
                    cudnn.call("GetTensorNdDescriptor", shape, 3, unused, unused, dims, unused)
                    found.add((pseudo_layer, piece, address.value - BASE, *dims[1:]))
        return found

    def test_every_kind_of_network(self):
        Driver()
        self.cudnn = cudnn = Cudnn()
        self.handle, self.shapes = cudnn.create("Create"), [cudnn.create("CreateTensorDescriptor") for _ in range(2)]
        for case in itertools.product(CELLS, BIASES, (0, 1), INPUTS, (1, 3), ("float", "half", "double")):
            cell, bias, both_ways, (inputs, projection, skips), layers, data = case
            if projection < 9 and cell != "lstm":
                continue
            types = ("DATA_" + data.upper(), "DATA_DOUBLE" if data == "double" else "DATA_FLOAT")
            settings = (
                CELLS[cell],
                BIASES.index(bias),
                both_ways,
                int(skips),
                *types,
                0,
                inputs,
                9,
                projection,
                layers,
            )
            rnn = cudnn.descriptor("RNN", "SetRNNDescriptor_v8", 0, *settings, None, 0)
            size = cudnn.sizes("GetRNNWeightSpaceSize", self.handle, rnn)
            flags = f"--cell {cell} --bias {bias} --type {data} --input {inputs} --hidden 9 --projection {projection}"
            flags += f" --layers {layers}" + " --bidirectional" * both_ways + " --skip-input" * skips
            text = subprocess.check_output([COMMAND, "rnn-layout", *flags.split(), "--json", "/dev/stdout"])
            (ours,) = json.loads(text)["rnn_weights"]
            listed = {(p["pseudo_layer"], p["lin_layer_id"], p["offset"], *p["shape"]) for p in ours["pieces"]}
            self.assertEqual((ours["bytes"], listed), (size, self.pieces(rnn, size, layers * (1 + both_ways))), flags)
