"""Speed and accuracy of the camera engine, each figure beside its peer or baseline.

    python benchmarks/camera.py                 # features, deep, default
    python benchmarks/camera.py street memory   # the other sections take minutes each

``deep`` needs PyTorch: pip install -e ".[oracle]"
"""

import io
import sys
import tempfile
from pathlib import Path

import av
import camera_accuracy as accuracy
import numpy as np
from camera_peers import OriginalBackbone, scikit_image_features
from measure import best_seconds, reference_data, report, run_command
from PIL import Image
from threadpoolctl import threadpool_limits

from verglas.camera import CameraModel, backbone, block_features, classify_frames, read_frames, train
from verglas.camera.graph import dinov2_graph
from verglas.camera.pictures import decode, resized


def photographs(count):
    return sorted((reference_data() / "camera/web-photos/images").iterdir())[:count]


def full_hd_frames(count):
    """JPEG bytes of a real video's frames, enlarged to 1080p."""
    with av.open(reference_data() / "camera/videos/solidWhiteRight.mp4") as video:
        for _, frame in zip(range(count), video.decode(video=0), strict=False):
            packed = io.BytesIO()
            frame.to_image().resize((1920, 1080), Image.Resampling.LANCZOS).save(packed, "JPEG", quality=90)
            yield packed.getvalue()


def classic_model():
    return train(accuracy.examples_of("street-masks"), features="classic")


def features():
    """The classic path on one core."""
    (large,) = full_hd_frames(1)
    model = classic_model()
    with threadpool_limits(1):
        rgb = decode(large)
        ours, peer = best_seconds(
            lambda: block_features(rgb, (120, 120)), lambda: scikit_image_features(rgb, 120)
        )
        report(
            "block_features, 1080p in 120 px blocks",
            f"{ours * 1e3:.1f} ms",
            f"scikit-image {peer * 1e3:.0f} ms: {peer / ours:.0f} times",
        )
        small = Path(accuracy.examples_of("street-masks")[0].picture).read_bytes()
        for name, jpeg in (("1080p", large), ("256 px", small)):
            assert model.classify(jpeg).blocks
            ours, array, bare = best_seconds(
                lambda jpeg=jpeg: model.classify(jpeg),
                lambda jpeg=jpeg: np.asarray(Image.open(io.BytesIO(jpeg))),
                lambda jpeg=jpeg: Image.open(io.BytesIO(jpeg)).load(),
                rounds=30,
            )
            beside = f"{ours / array:.1f} times decoding to an array, {ours / bare:.1f} times decoding alone"
            report(f"Classic, {name} JPEG to block map", f"{ours * 1e3:.1f} ms", beside)


def deep():
    """The whole default path from JPEG files, against the bare backbone in PyTorch on the same cores."""
    import torch

    model, original = CameraModel.load(), OriginalBackbone()
    squares = np.array([resized(decode(path), 224, 224) for path in photographs(8)])
    expected = original.tokens(squares, backbone.LAYERS)[:, 1:]
    for int8 in (False, True):
        ours = backbone.Backbone(dinov2_graph(backbone.published_weights(), 16, backbone.LAYERS, int8=int8))
        found = np.reshape([ours.patches(square) for square in squares], expected.shape)
        cosine = (found * expected).sum(2) / np.linalg.norm(found, axis=2) / np.linalg.norm(expected, axis=2)
        name = f"Backbone against the original, {'int8' if int8 else 'float32'}"
        report(
            name,
            f"mean cosine {cosine.mean():.4f}",
            f"largest difference {np.abs(found - expected).max():.1g}",
        )

    def by_pytorch(paths, batch):
        for first in range(0, len(paths), batch):
            original.tokens(
                [
                    np.asarray(Image.open(path).convert("RGB").resize((224, 224)))
                    for path in paths[first:][:batch]
                ]
            )

    with tempfile.TemporaryDirectory() as folder:
        for index, jpeg in enumerate(full_hd_frames(48)):
            Path(folder, f"{index}.jpg").write_bytes(jpeg)
        for name, paths in (("250 px", photographs(48)), ("1080p", list(Path(folder).iterdir()))):
            for threads in sorted({1, torch.get_num_threads()}):
                with threadpool_limits(threads):
                    ours, *peers = best_seconds(
                        lambda paths=paths: sum(1 for _ in classify_frames(read_frames(paths), model)),
                        lambda paths=paths: by_pytorch(paths, 1),
                        lambda paths=paths: by_pytorch(paths, 8),
                        rounds=2,
                    )
                beside = (
                    f"PyTorch {48 / min(peers):.1f} at its better batch size: {min(peers) / ours:.1f} times"
                )
                report(f"Deep, {name}, {threads} cores", f"{48 / ours:.1f} frames/s", beside)
    for name, path in (("one picture", photographs(1)[0]), ("642 pictures", photographs(1)[0].parent)):
        report(
            f"camera classify, {name}", "{:.1f} s, {:.0f} MB".format(*run_command("camera", "classify", path))
        )


def memory():
    """Peak memory of the command with the default model, on short and long inputs."""
    with tempfile.TemporaryDirectory() as name:
        folder, sources = Path(name), photographs(642)
        for count in (500, 10_000):
            (folder / str(count)).mkdir()
            for index in range(count):
                (folder / str(count) / f"{index:05}.jpg").symlink_to(sources[index % len(sources)])
            report(
                f"{count} pictures",
                "{:.0f} s, {:.0f} MB".format(*run_command("camera", "classify", folder / str(count))),
            )
        frames = [
            av.VideoFrame.from_ndarray(resized(decode(path), 640, 360), "rgb24") for path in sources[:50]
        ]
        for minutes in (3, 60):
            with av.open(folder / "video.mp4", "w") as video:
                stream = video.add_stream(
                    "libx264", rate=1, width=640, height=360, options={"preset": "ultrafast"}
                )
                for second in range(60 * minutes):
                    frames[second % 50].pts = second
                    video.mux(stream.encode(frames[second % 50]))
                video.mux(stream.encode())
            figures = run_command("camera", "classify", folder / "video.mp4", "--every", 2)
            report(f"{minutes} minutes of video, a frame every 2 s", "{:.0f} s, {:.0f} MB".format(*figures))


SECTIONS = (features, deep, accuracy.default, accuracy.street, accuracy.concrete, accuracy.classic, memory)

if __name__ == "__main__":
    sections = {section.__name__: section for section in SECTIONS}
    chosen = sys.argv[1:] or list(sections)[:3]
    if not set(chosen) <= set(sections):
        sys.exit(f"The sections are: {', '.join(sections)}")
    for section in chosen:
        sections[section]()
