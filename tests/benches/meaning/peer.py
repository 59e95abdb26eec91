"""Answers each line of token ids with ONNX Runtime's time and vector for it."""

import json
import os
import sys
import tempfile
import time
import urllib.request

import numpy
import onnxruntime

MODEL = "Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx"


def main() -> None:
    endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(sys.argv[1])
    # The two sides take turns, and a spinning thread would take a core from the other one.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    with tempfile.TemporaryDirectory() as folder:
        file = os.path.join(folder, "model.onnx")
        urllib.request.urlretrieve(f"{endpoint}/{MODEL}", file)
        session = onnxruntime.InferenceSession(file, options)
    for line in sys.stdin:
        ids = numpy.array([json.loads(line)], dtype=numpy.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
        }
        began = time.perf_counter()
        tokens = session.run(None, inputs)[0][0]
        seconds = time.perf_counter() - began
        vector = tokens.mean(axis=0)
        vector /= numpy.linalg.norm(vector)
        print(json.dumps([seconds, vector.tolist()]), flush=True)


if __name__ == "__main__":
    main()
