"""Three ways to run the coarse filter bank over the pyramid of a 640x480 frame, on one core."""

import os
from timeit import repeat

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np
import results
from onnx import TensorProto, helper, numpy_helper
from scipy import fft

from livefeat.model_file import load_model
from livefeat.vision.detectors import grid_patches
from livefeat.vision.picture import Pyramid
from livefeat.vision.search import Atlas, frame_area


def by_products(kernels, shape):
    filters = kernels.reshape(len(kernels), -1)
    return lambda picture: (filters @ grid_patches(picture[None], kernels.shape[-1])).swapaxes(0, 1)


def by_dnn(kernels, shape):
    ends = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, size)
        for name, size in (("x", (1, 1, *shape)), ("y", None))
    ]
    node = helper.make_node("Conv", ["x", "w"], ["y"], kernel_shape=kernels.shape[1:], strides=(2, 2))
    graph = helper.make_graph([node], "bank", ends[:1], ends[1:], [numpy_helper.from_array(kernels[:, None], "w")])
    network = cv2.dnn.readNetFromONNX(np.frombuffer(helper.make_model(graph).SerializeToString(), np.uint8))

    def run(picture):
        network.setInput(picture[None, None])
        return network.forward()[0]

    return run


def by_fft(kernels, shape):
    """The picture is split by pixel parity, so that only every second position is worked out."""

    def planes(array):
        return np.stack([array[..., row::2, column::2] for row in (0, 1) for column in (0, 1)], axis=-3)

    size = [fft.next_fast_len(n // 2, real=True) for n in shape]
    spectra = fft.rfft2(planes(kernels), size).conj()
    rows, columns = ((n - kernels.shape[-1]) // 2 + 1 for n in shape)
    return lambda picture: fft.irfft2((spectra * fft.rfft2(planes(picture), size)).sum(1), size)[:, :rows, :columns]


def main():
    cv2.setNumThreads(1)
    bank, frame = load_model().coarse, np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8)
    kernels = bank.filters.reshape(-1, bank.side, bank.side)
    picture = Atlas(Pyramid(frame), frame_area(640, 480, None)).picture
    expected, rows = by_products(kernels, picture.shape)(picture), []
    for name, make in (("NumPy matrix products", by_products), ("`cv2.dnn`", by_dnn), ("SciPy's FFT", by_fft)):
        run = make(kernels, picture.shape)
        np.testing.assert_allclose(run(picture), expected, atol=1e-2)
        rows.append([name, f"{10 * min(repeat(lambda run=run: run(picture), number=100)):.2f}"])
    results.print_hardware()
    results.print_table(["Filtering by", "ms"], rows)


if __name__ == "__main__":
    main()
